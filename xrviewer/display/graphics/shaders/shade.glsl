// The colour of the point that `surface` describes.
#include "texture_maps.glsl"
#include "lighting.glsl"

float grid_lines(float spacing, vec2 pixel) {
    vec2 at = surface.position.xy / spacing, width = pixel / spacing;
    vec2 line = 1 - smoothstep(vec2(0), 1.2 * width, abs(fract(at + 0.5) - 0.5));
    return max(line.x, line.y) * (1 - smoothstep(0.01, 0.12, max(width.x, width.y)));
}

// `face` is the normal of the triangle's side that is seen.
vec3 smooth_normal(vec3 face) {
    vec3 n = dot(surface.normal, surface.normal) > 1e-6 ? normalize(surface.normal) : face;
    return dot(n, face) < 0 ? -n : n;
}

// `n` is `unmapped` with any normal map applied. `pixel` is how much of a floor's x and y one pixel covers.
vec4 shade(vec3 n, vec3 unmapped, float alpha, bool is_floor, vec2 pixel) {
    if (view_mode == DEPTH) return vec4(vec3(depth_shade(distance(surface.eye, surface.position))), 1) * alpha;
    if (view_mode == NORMALS) return vec4(pow(max(n / 2 + 0.5, 0.0), vec3(2.2)), 1) * alpha;
    vec3 v = normalize(surface.eye - surface.position);
    vec4 more = surface.metallic_coat_coatroughness_occlusion;
    vec3 colour = max(MAPPED(COLOUR, surface.colour_opacity.rgb) * surface.tint.rgb, 0);
    colour = mix(colour, surface.partition_tint.rgb, surface.partition_tint.a);
    float metallic = clamp(MAPPED(METALLIC, more.x).r, 0, 1) * (1 - surface.partition_tint.a);
    if (is_floor && is_x_ray) colour *= 0.1;
    if (is_floor) colour += max(colour, 0.1) * (0.22 * grid_lines(0.1, pixel) + 0.45 * (grid_lines(1, pixel) + grid_lines(10, pixel)));

    // Colour is premultiplied, so glass keeps its reflections. They fade only as it vanishes altogether.
    Shading shading = Shading(
        colour * (1 - metallic) * alpha,
        mix(MAPPED(SPECULAR, surface.specular_roughness.rgb) * min(10 * alpha, 1), colour * alpha, metallic),
        clamp(MAPPED(ROUGHNESS, surface.specular_roughness.a).r, 0, 1), more.y, more.z, metallic);
    float occluded = alpha < 0.999 ? 0.0 : ambient_occlusion(surface.position, dot(unmapped, v));  // Interpolation rounds 1.
    vec3 ambient = surface.ambient_partition.rgb * MAPPED(OCCLUSION, more.w).r * (1 - 0.6 * occluded);
    vec3 lit = reflected(shading, surface.position, n, unmapped, v, int(surface.ambient_partition.w), ambient);
    if (is_passthrough && surface.is_ground > 0) return vec4(0, 0, 0, 1 - (0.5 + 0.5 * main_light_share) * (1 - 0.7 * occluded));
    lit *= 1 - 0.65 * occluded;  // With the sky's share alone, nothing in the sun would be grounded.
    if (is_floor && !is_x_ray) lit = mix(lit, sky_towards(normalize(vec3(-v.xy, 0)), 0), pow(1 - max(v.z, 0), 14));
    return vec4(tone_map(lit) + MAPPED(EMISSION, surface.emission_cutout.rgb) * alpha, alpha);
}
