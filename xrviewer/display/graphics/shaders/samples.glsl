// The compute rasteriser's output. Each sample number has a plane of pairs, which are a triangle's ID and its depth.
// A depth of zero means that nothing is there. Shading replaces the IDs with colours.
layout(std140, binding = 2) uniform Raster {
    ivec2 target_size;  // Of all the views, side by side.
    int sample_count;
    bool is_shadow;  // Then there is one plane, which has only depths.
    bool has_floor;  // The added floor casts no shadow.
};
layout(std430, binding = 8) buffer Samples { uint samples[]; };

int sample_index(ivec2 pixel, int number) {
    return (number * target_size.y + pixel.y) * target_size.x + pixel.x;
}

int depth_index(ivec2 pixel, int number) {
    return is_shadow ? sample_index(pixel, 0) : 2 * sample_index(pixel, number) + 1;
}

int id_index(ivec2 pixel, int number) {
    return 2 * sample_index(pixel, number);
}

// The standard patterns for 1, 2 and 4 samples, within a pixel.
vec2 sample_position(int number) {
    if (sample_count < 4) return vec2(sample_count == 1 ? 0.5 : 0.25 + 0.5 * number);
    return vec2((0x5173 >> 4 * number) & 7, 2 * number + 1) / 8;
}
