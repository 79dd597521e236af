#define DIRECTION in
#include "surface.glsl"
#include "maps.glsl"
#include "lighting.glsl"

out vec4 result;

#ifdef TEXTURED
// The tangent frame comes from how the UVs change across the screen, so meshes need no tangents.
vec3 bumped(vec3 n) {
    vec2 du = dFdx(map_uv(NORMAL)), dv = dFdy(map_uv(NORMAL));
    vec3 a = cross(dFdy(surface.position), n), b = cross(n, dFdx(surface.position));
    vec3 tangent = a * du.x + b * dv.x, bitangent = a * du.y + b * dv.y;
    if (min(dot(tangent, tangent), dot(bitangent, bitangent)) == 0) return n;
    return normalize(mat3(normalize(tangent), normalize(bitangent), n) * MAPPED(NORMAL, 0));
}
#endif

#ifdef FLOOR
float ruling(float spacing) {
    vec2 at = surface.position.xy / spacing, width = fwidth(at);
    vec2 line = 1 - smoothstep(vec2(0), 1.2 * width, abs(fract(at + 0.5) - 0.5));
    return max(line.x, line.y) * (1 - smoothstep(0.01, 0.12, max(width.x, width.y)));
}
#endif

void main() {
    vec3 v = normalize(surface.eye - surface.position);
    vec3 dx = dFdx(surface.position), dy = dFdy(surface.position);
    vec3 face = normalize(cross(normalize(dx), normalize(dy)));  // Always the side that is seen.
    vec3 n = dot(surface.normal, surface.normal) > 1e-6 ? normalize(surface.normal) : face;
    n = dot(n, face) < 0 ? -n : n;
    vec3 smooth_normal = n;
    vec4 more = surface.metallic_coat_coatroughness_occlusion;
    vec3 colour = max(MAPPED(COLOUR, surface.colour_opacity.rgb) * surface.tint.rgb, 0);
    float metallic = clamp(MAPPED(METALLIC, more.x).r, 0, 1), alpha = opacity();
#ifdef TEXTURED
    if (is_mapped(NORMAL)) n = bumped(n);
    if (surface.emission_cutout.w > 0) {
        if (alpha < surface.emission_cutout.w) discard;
        alpha = 1;
    }
#endif
#ifdef FLOOR
    colour += max(colour, 0.1) * (0.22 * ruling(0.1) + 0.45 * ruling(1) + 0.45 * ruling(10));
#endif

    // Colour is premultiplied, so glass keeps its reflections. They fade only as it vanishes altogether.
    Shading shading = Shading(
        colour * (1 - metallic) * alpha,
        mix(MAPPED(SPECULAR, surface.specular_roughness.rgb) * min(10 * alpha, 1), colour * alpha, metallic),
        clamp(MAPPED(ROUGHNESS, surface.specular_roughness.a).r, 0, 1), more.y, more.z);
    vec3 ambient = surface.ambient_partition.rgb * MAPPED(OCCLUSION, more.w).r;
    vec3 lit = reflected(shading, surface.position, n, smooth_normal, v, int(surface.ambient_partition.w), ambient);
#ifdef FLOOR
    lit = mix(lit, sky_towards(normalize(vec3(-v.xy, 0)), 0), pow(1 - max(v.z, 0), 14));
#endif
    result = vec4(soften_highlights(lit) + MAPPED(EMISSION, surface.emission_cutout.rgb) * alpha, alpha);
}
