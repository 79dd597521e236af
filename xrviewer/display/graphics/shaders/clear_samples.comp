// Empties the samples and the queues.
#include "raster_queues.glsl"

void main() {
    uint count = target_size.x * target_size.y * (is_shadow ? 1 : 2 * sample_count);
    for (uint i = THREAD; i < count; i += THREAD_COUNT) samples[i] = 0;
    if (THREAD == 0) triangle_counts[picture_kind()] = tile_counts[0] = tile_counts[1] = cluster_count = 0;
}
