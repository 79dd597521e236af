// A material's textures, in the order of SLOTS.
const int COLOUR = 0, EMISSION = 1, NORMAL = 2, OPACITY = 3, ROUGHNESS = 4, METALLIC = 5, OCCLUSION = 6, SPECULAR = 7;

#ifdef TEXTURED
// A map's settings are: scale; bias; the UV transform's first row and the channel; its second row, and 0 if it is not
// in use or else 1 more than its texture's number. A draw call has one material's, and a compute shader all of them.
#ifdef TEXTURE_UNITS
layout(binding = 12) uniform sampler2D textures[TEXTURE_UNITS];
layout(std430, binding = 13) readonly buffer Maps { vec4 map_settings[]; };
layout(std430, binding = 15) readonly buffer Slots { uint slots_of_material[]; };  // A bit for each that is in use.
int first_map;
uint mapped_slots;
vec3 sampled[8];
#define SETTING(slot, row) map_settings[4 * (first_map + slot) + row]
#define SAMPLED(slot) sampled[slot]
#define is_mapped(slot) ((mapped_slots & (1u << slot)) != 0)
#else
layout(binding = 0) uniform sampler2D maps[8];
layout(location = 0) uniform mat4 map_settings[8];
#define SETTING(slot, row) map_settings[slot][row]
#define SAMPLED(slot) adjusted(slot, texture(maps[slot], map_uv(slot)))
#define is_mapped(slot) (SETTING(slot, 3).w != 0)
#endif

vec2 map_uv(int slot) {
    return vec2(dot(SETTING(slot, 2).xyz, vec3(surface.uv, 1)), dot(SETTING(slot, 3).xyz, vec3(surface.uv, 1)));
}

// Turns how the surface's UVs change across the screen into how a map's do.
mat2 map_slopes(int slot, mat2 uv_slopes) {
    return transpose(mat2(SETTING(slot, 2).xy, SETTING(slot, 3).xy)) * uv_slopes;
}

vec3 adjusted(int slot, vec4 texel) {
    vec4 value = texel * SETTING(slot, 0) + SETTING(slot, 1);
    int channel = int(SETTING(slot, 2).w);
    return channel < 0 ? value.rgb : vec3(dot(value, vec4(equal(ivec4(channel), ivec4(0, 1, 2, 3)))));
}

#define MAPPED(slot, constant) (is_mapped(slot) ? SAMPLED(slot) : vec3(constant))

// The tangent frame comes from how the position and the UVs change across the screen, so meshes need no tangents.
vec3 normal_mapped(vec3 n, mat2x3 slopes, mat2 uv_slopes) {
    mat2x3 frame = mat2x3(cross(slopes[1], n), cross(n, slopes[0])) * transpose(map_slopes(NORMAL, uv_slopes));
    if (min(dot(frame[0], frame[0]), dot(frame[1], frame[1])) == 0) return n;
    return normalize(mat3(normalize(frame[0]), normalize(frame[1]), n) * MAPPED(NORMAL, 0));
}

#ifdef TEXTURE_UNITS
void sample_maps(int material, mat2 uv_slopes) {
    first_map = 8 * material;
    mapped_slots = slots_of_material[material];
    for (uint left = mapped_slots; left != 0; left &= left - 1) {
        int slot = findLSB(left), wanted = int(SETTING(slot, 3).w) - 1;
        vec2 uv = map_uv(slot);
        mat2 slopes = map_slopes(slot, uv_slopes);
        vec4 texel = vec4(0);
#ifdef GL_NV_gpu_shader5
        texel = textureGrad(textures[wanted], uv, slopes[0], slopes[1]);
#else
        // Plain GLSL lets neighbouring pixels index samplers only with the same number.
        for (int unit = 0; unit < TEXTURE_UNITS; unit++)
            if (unit == wanted) texel = textureGrad(textures[unit], uv, slopes[0], slopes[1]);
#endif
        // An array that is indexed only by constants stays in registers.
        vec3 value = adjusted(slot, texel);
        for (int each = 0; each < 8; each++) sampled[each] = each == slot ? value : sampled[each];
    }
}
#endif
#else
#define MAPPED(slot, constant) vec3(constant)
#endif

float opacity() {
    return clamp(MAPPED(OPACITY, surface.colour_opacity.a).r * surface.tint.a, 0, 1);
}
