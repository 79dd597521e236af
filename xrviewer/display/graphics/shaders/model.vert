// Places a model, such as a controller, in the world.
#include "stereo.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 3) in vec4 tint;
layout(location = 0) uniform mat4 world_from_model;
layout(location = 1) uniform float opacity;

out vec3 outward;
out vec3 to_eye;
out vec4 colour;

void main() {
    vec4 world = world_from_model * vec4(position, 1);
    outward = mat3(world_from_model) * normal;
    to_eye = eye(view_index()) - world.xyz;
    colour = vec4(tint.rgb, opacity);
    emit(clip_from_world[view_index()] * world);
}
