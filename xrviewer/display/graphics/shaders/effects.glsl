// Ambient occlusion and the reflection probe. Both are looked up by position in the world, so the two eyes agree.
layout(std140, binding = 4, row_major) uniform Effects {
    mat4 occlusion_from_world;
    bool has_effects;
    bool has_probe;
    float disparity;  // How many texels a point lies from where an eye sees it, times its distance.
};
layout(binding = 10) uniform sampler2D occlusion_map;
layout(binding = 11) uniform samplerCube probe;

const float PROBE_LEVELS = 6;

// The map's occlusion times a weight, and that weight, which is 0 unless the texel saw the surface at this depth.
vec2 occlusion_texel(ivec2 at, float depth, float strictness) {
    vec2 texel = texelFetch(occlusion_map, clamp(at, ivec2(0), textureSize(occlusion_map, 0) - 1), 0).rg;
    return vec2(texel.r, 1) * clamp(2 - abs(texel.g / depth - 1) * strictness, 0.0, 1.0);
}

vec2 occlusion_near(vec2 at, float depth, float strictness) {
    ivec2 first = ivec2(floor(at));
    vec2 share = 0.01 + 0.98 * fract(at);
    return mix(
        mix(occlusion_texel(first, depth, strictness), occlusion_texel(first + ivec2(1, 0), depth, strictness), share.x),
        mix(occlusion_texel(first + ivec2(0, 1), depth, strictness), occlusion_texel(first + 1, depth, strictness), share.x),
        share.y);
}

// The share of the sky's light that nearby surfaces keep from a point. `facing` is the cosine at which it is seen.
float ambient_occlusion(vec3 position, float facing) {
    vec4 clip = occlusion_from_world * vec4(position, 1);
    if (!has_effects || clip.w <= 0) return 0.0;
    ivec2 size = textureSize(occlusion_map, 0);
    vec2 at = (clip.xy / clip.w / 2 + 0.5) * size - 0.5;
    float strictness = size.y * max(facing, 0.1) / 6;
    vec2 found = occlusion_near(at, clip.w, strictness);
    if (found.y < 0.02) {  // An eye sees a little way behind things, where the map does not. The surface goes on beside them.
        ivec2 texel = clamp(ivec2(round(at)), ivec2(0), size - 1);
        ivec2 aside = ivec2(2.5 + disparity * abs(1 / texelFetch(occlusion_map, texel, 0).g - 1 / clip.w), 0);
        found += occlusion_texel(texel + aside, clip.w, strictness / 2) + occlusion_texel(texel - aside, clip.w, strictness / 2);
    }
    return found.x / (found.y + 1e-5);
}
