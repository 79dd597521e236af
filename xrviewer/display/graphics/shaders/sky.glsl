// Sampling of the sky's image, and tone mapping.
#include "view_filter.glsl"

const float PI = 3.14159265;
layout(binding = 9) uniform sampler2D sky;

vec3 sky_towards(vec3 direction, float level) {
    vec2 uv = vec2(0.5 - atan(direction.y, direction.x) / (2 * PI), 0.5 + asin(clamp(direction.z, -1, 1)) / PI);
    return textureLod(sky, uv, level).rgb;
}

// Leaves everything below the knee exactly as it is, and rolls the rest off towards white.
vec3 tone_map(vec3 colour) {
    const float KNEE = 0.76;
    float peak = max(colour.r, max(colour.g, colour.b));
    if (peak <= KNEE) return colour;
    float softened = 1 - (1 - KNEE) * (1 - KNEE) / (peak + 1 - 2 * KNEE);
    return mix(vec3(softened), colour * softened / peak, 1 / (0.15 * (peak - softened) + 1));
}

// What is seen where there is no surface, premultiplied.
vec4 background(vec3 ray) {
    if (is_passthrough) return vec4(0);
    if (is_x_ray && view_mode != DEPTH) return vec4(0.01, 0.013, 0.022, 1);  // Ghosts are lost against a bright sky.
    return vec4(view_mode == DEPTH ? vec3(0) : tone_map(sky_towards(normalize(ray), 0)), 1);
}
