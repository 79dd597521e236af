// Adds a solid's colour and 1 for each of its back faces, and takes them away for each front face.
#define DIRECTION in
#include "surface.glsl"

out vec4 result;

void main() {
    vec3 colour = mix(surface.colour_opacity.rgb * surface.tint.rgb, surface.partition_tint.rgb, surface.partition_tint.a);
    result = vec4(round(clamp(colour, 0.0, 1.0) * 32), 1) * (gl_FrontFacing ? -1.0 : 1.0);  // Whole numbers cancel exactly.
}
