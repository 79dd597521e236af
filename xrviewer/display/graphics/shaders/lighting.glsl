// The light that a surface reflects from the sky and from the lights, with shadows.
#include "sky.glsl"
#include "effects.glsl"

const int DISTANT = 0, PANEL = 2, SHARED = -1;

struct Light { vec4 position_radius; vec4 direction_cone; vec4 colour; ivec4 kind_partition_spills; };
layout(std140, binding = 1, row_major) uniform Lighting {
    mat4 shadow_from_world[2];
    vec4 shadow_texel;  // A texel's width in each cascade, at 1 m from a light that is not distant.
    vec4 harmonics[9];
    int light_count;
    int sky_levels;
    bool first_light_has_shadows;
    Light lights[32];
};
layout(binding = 8) uniform sampler2DArrayShadow shadow_map;

vec3 sky_irradiance(vec3 n) {
    return max(vec3(0), (harmonics[0] + harmonics[1] * n.x + harmonics[2] * n.y + harmonics[3] * n.z
        + harmonics[4] * n.x * n.y + harmonics[5] * n.y * n.z + harmonics[6] * n.x * n.z
        + harmonics[7] * (3 * n.z * n.z - 1) + harmonics[8] * (n.x * n.x - n.y * n.y)).rgb);
}

vec4 in_cascade(int cascade, vec3 position, vec3 away) {
    vec4 clip = shadow_from_world[cascade] * vec4(position + away * shadow_texel[cascade], 1);
    return clip.w > 0 ? vec4(clip.xy / clip.w, cascade, clip.z / clip.w) : vec4(2);
}

// The share of a disc of the surface that is lit. The taps lie in the surface's plane, so it does not shadow itself.
float softly_unshadowed(vec4 at, vec3 position, vec3 away, vec3 face) {
    const int TAPS = 12;
    int cascade = int(at.z);
    float radius = (cascade == 0 ? 3.2 : 1.6) * shadow_texel[cascade] * length(away) / 2, lit = 0;
    vec3 x = normalize(cross(face, abs(face.z) < 0.9 ? vec3(0, 0, 1) : vec3(1, 0, 0)));
    vec3 y = cross(face, x);
    mat2x4 across = mat2x4(in_cascade(cascade, position + radius * x, away) - at, in_cascade(cascade, position + radius * y, away) - at);
    for (int i = 0; i < TAPS; i++) {
        vec4 tap = at + across * (sqrt((i + 0.5) / TAPS) * vec2(cos(2.399963 * i), sin(2.399963 * i)));
        lit += texture(shadow_map, vec4(tap.xy * 0.5 + 0.5, cascade, clamp(tap.w, 0.0, 1.0)));
    }
    return lit / TAPS;
}

// `away` lifts the point off its surface, in texels, so that the surface does not shadow itself.
float unshadowed(vec3 position, vec3 away, vec3 face) {
    vec4 at = in_cascade(0, position, away);
    if (max(abs(at.x), abs(at.y)) > 0.98) at = in_cascade(1, position, away);
    float outside = at.z == 0 ? 0 : smoothstep(0.9, 1.0, max(abs(at.x), abs(at.y)));
    if (has_effects) return outside < 1 ? mix(softly_unshadowed(at, position, away, face), 1.0, outside) : 1.0;
    at = vec4(at.xy * 0.5 + 0.5, at.z, clamp(at.w, 0, 1));
    vec4 d = vec4(0.6, -0.6, 0, 0) / textureSize(shadow_map, 0).x;
    float lit = texture(shadow_map, at + d.xxzz) + texture(shadow_map, at + d.xyzz)
              + texture(shadow_map, at + d.yxzz) + texture(shadow_map, at + d.yyzz);
    return mix(lit / 4, 1.0, outside);
}

struct Shading { vec3 diffuse; vec3 specular; float roughness; float coat; float coat_roughness; float metallic; };

float main_light_share = 1;  // How much of the first light reached the point that was last shaded.

float schlick(float cosine) {
    float x = 1 - clamp(cosine, 0, 1);
    return x * x * x * x * x;
}

// GGX with its visibility term, times pi. A wide light widens the lobe.
float ggx(float roughness, float widening, float nh, float nl, float nv) {
    float a = min(max(roughness * roughness, 0.004) + widening, 1);
    float d = nh * nh * (a * a - 1) + 1;
    return a * a / (d * d) * 0.5 / mix(2 * nl * nv, nl + nv, a);
}

vec3 reflected(Shading s, vec3 position, vec3 n, vec3 face, vec3 v, int partition_index, vec3 ambient) {
    float nv = max(dot(n, v), 1e-3);
    float grazing = min(50 * max(s.specular.r, max(s.specular.g, s.specular.b)), 1);
    float rim = schlick(nv);
    vec3 mirrored = reflect(-v, n);
    vec3 fresnel = mix(s.specular, max(s.specular, vec3(grazing * (1 - s.roughness))), rim);
    vec3 glossy = sky_irradiance(mirrored);
    if (s.roughness < 0.5) {  // Rougher than this, the image is too blurred to be worth a look.
        vec3 image = sky_towards(mirrored, sqrt(s.roughness) * max(sky_levels - 4, 0));
        glossy = mix(image, glossy, smoothstep(0.25, 0.5, s.roughness));
    }
    if (has_probe && s.metallic > 0) {
        vec3 around = textureLod(probe, mirrored, min(sqrt(s.roughness) * 1.1, 1.0) * PROBE_LEVELS).rgb;
        glossy = mix(glossy, max(around, 0.25 * glossy), s.metallic * (1 - smoothstep(0.5, 0.9, s.roughness)));
    }
    vec3 total = s.diffuse * sky_irradiance(n) + fresnel * glossy;
#ifdef COATED
    total += s.coat * mix(0.04, 1.0, rim) * sky_towards(mirrored, sqrt(s.coat_roughness) * max(sky_levels - 4, 0));
#endif
    total *= ambient;

    for (int i = 0; i < light_count; i++) {
        Light light = lights[i];
        ivec4 ids = light.kind_partition_spills;
        float strength = float(ids.y == SHARED || ids.y == partition_index || (partition_index == SHARED && ids.z != 0));
        vec3 l = -light.direction_cone.xyz;
        float distance = 1, widening = 0.004;
        if (ids.x != DISTANT) {
            vec3 to_light = light.position_radius.xyz - position;
            float radius = light.position_radius.w;
            distance = max(length(to_light), 1e-6);
            float ahead = dot(l, to_light) / distance;
            l = to_light / distance;
            strength *= ids.x == PANEL ? max(ahead, 0) / (distance * distance + radius * radius)
                                       : 1 / max(distance * distance, radius * radius);
            strength *= smoothstep(light.direction_cone.w - 0.03, light.direction_cone.w, ahead);
            widening = radius / (2 * distance);
        }
        float nl = max(dot(n, l), 0);
        if (i == 0 && first_light_has_shadows) strength *= main_light_share = unshadowed(position, (1.6 * face + 0.7 * l) * distance, face);
        vec3 h = normalize(l + v);
        float nh = max(dot(n, h), 0), edge = schlick(dot(v, h));
        vec3 brdf = s.diffuse + mix(s.specular, vec3(grazing), edge) * ggx(s.roughness, widening, nh, nl, nv);
#ifdef COATED
        brdf += s.coat * mix(0.04, 1.0, edge) * ggx(s.coat_roughness, widening, nh, nl, nv);
#endif
        total += light.colour.rgb * strength * nl * brdf;
    }
    return total;
}
