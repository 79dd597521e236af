// A glow over a surface, which is strongest at its silhouette. With FLAT_GLOW it is even, with GHOST it takes on
// the surface's own colour, and with VOLUME it is only on what lies within a volume.
#define DIRECTION in
#include "surface.glsl"

layout(location = 0) uniform vec4 glow;
#ifdef VOLUME
layout(location = 1) uniform vec4 bounds;  // The lowest corner of a cube, and its side.
layout(binding = 0) uniform sampler3D occupancy;
#endif
out vec4 result;

void main() {
    vec3 face = normalize(cross(normalize(dFdx(surface.position)), normalize(dFdy(surface.position))));
    vec3 n = dot(surface.normal, surface.normal) > 1e-6 ? normalize(surface.normal) : face;
    float edge = 1 - abs(dot(n, normalize(surface.eye - surface.position)));
    result = vec4(glow.rgb, 1) * glow.a * (0.45 + edge * edge);
#ifdef FLAT_GLOW
    result = vec4(glow.rgb, 1) * glow.a;
#endif
#ifdef GHOST
    vec3 colour = mix(glow.rgb, surface.colour_opacity.rgb * surface.tint.rgb, 0.65);
    result = vec4(colour, 0.3) * glow.a * (0.3 + edge * edge * edge) * (1 + 0.4 * abs(n.z));
#endif
#ifdef VOLUME
    float inside = texture(occupancy, ((surface.position - bounds.xyz) / bounds.w).zyx).r;
    result = vec4(glow.rgb, 1) * glow.a * smoothstep(0.45, 0.55, inside);
#endif
}
