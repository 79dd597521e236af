// The work that culling hands to the rasteriser, and that its pass for small triangles hands to that for large ones.
#include "views.glsl"
#include "samples.glsl"

layout(local_size_x = 128) in;
#define THREAD gl_GlobalInvocationID.x
#define THREAD_COUNT (gl_NumWorkGroups.x * gl_WorkGroupSize.x)

const uint CLUSTER_SIZE = 16, LEVEL_SHIFT = 28;
const int LEVEL_COUNT = 8;

struct Level { float error; uint first; uint count; uint unused; };  // Level 0 is the full mesh. A missing one has no triangles.
struct Mesh { vec4 sphere; Level levels[LEVEL_COUNT]; };  // A negative radius means that it may be anywhere.
// Up to CLUSTER_SIZE triangles of one instance. The level is in the top bits of the first one's number.
struct Cluster { uint instance; uint triangle; };
// A square part of a large triangle's bounding box.
struct Tile { Cluster source; int view; int number; };

layout(std430, binding = 9) readonly buffer Meshes { Mesh meshes[]; };
layout(std430, binding = 11) buffer Clusters {
    uint triangle_counts[3];  // For the last shadow map, single view and pair of eyes.
    uint tile_counts[2];  // For each pass.
    uint cluster_count;
    Cluster clusters[];
};
layout(std430, binding = 12) buffer Tiles { Tile tiles[]; };

// An index into `triangle_counts`. NVIDIA's compiler crashes on a conditional within the argument of an atomic function.
int picture_kind() {
    return is_shadow ? 0 : view_count;
}

ivec2 view_size() {
    return target_size / ivec2(view_count, 1);
}
