// Places the vertices of the scene's instances or, with DYNAMIC, of a script's dynamic geometry.
#include "stereo.glsl"
#ifndef DEPTH_ONLY
#define DIRECTION out
#include "surface.glsl"
#endif
#include "instances.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 colour;

#ifdef DYNAMIC
// One drawable's arrays. It is in world space and in no partition, and has one material.
layout(std430, binding = 4) readonly buffer Placements { vec4 placements[]; };
#define INSTANCE_INDEX (gl_InstanceID / view_count)

Instance this_instance() {
    int i = INSTANCE_INDEX;
#ifdef POINTS
    vec4 ball = placements[i];
    mat3x4 matrix = mat3x4(ball.w, 0, 0, ball.x, 0, ball.w, 0, ball.y, 0, 0, ball.w, ball.z);
#else
    mat3x4 matrix = mat3x4(placements[3 * i], placements[3 * i + 1], placements[3 * i + 2]);
#endif
    return Instance(matrix, 0, 0, -1, 0, 0, 0, 0, 0);
}
#else
layout(location = 4) in uint instance_index;
#define INSTANCE_INDEX instance_index

Instance this_instance() {
    return instances[INSTANCE_INDEX];
}
#endif

#ifdef PREVIEW
layout(location = 1) uniform mat4 preview;  // From where the instances are to where they are shown.
#endif

void main() {
    Instance instance = this_instance();
    vec3 world = to_world(instance, position);
#ifdef PREVIEW
    world = (preview * vec4(world, 1)).xyz;
#endif
    vec4 clip = clip_from_world[view_index()] * vec4(world, 1);
#ifdef FLOOR
    clip.z *= FLOOR_DEPTH;
#endif
    emit(clip);
    if (!has(instance, IS_FLOOR)) gl_ClipDistance[1] = -beyond_section(world);
#ifndef DEPTH_ONLY
    describe_surface(instance, world, normal, colour * colours[INSTANCE_INDEX], eye(view_index()));
    surface.uv = uv;
#endif
}
