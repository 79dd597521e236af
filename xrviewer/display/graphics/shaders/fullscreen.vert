// Covers each view at the far plane.
#include "stereo.glsl"

out vec3 ray;
flat out int view;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2 - 1;
    view = view_index();
    ray = mat3(ray_from_clip[view_index()]) * vec3(corner, 1);
    emit(vec4(corner, 0, 1));
}
