// Rasterises the queued clusters with a thread for each triangle, and queues the tiles of any that is too large for that.
// With TILES, rasterises those with TILE_THREADS for each.
//
// It works in homogeneous coordinates, so triangles need no clipping.
#ifdef ONE_PASS
#extension GL_ARB_gpu_shader_int64 : require
#extension GL_NV_shader_atomic_int64 : require
layout(std430, binding = 14) buffer Pairs { uint64_t pairs[]; };  // The same memory as `samples`.
#endif
#define DEPTH_ONLY
#include "raster_queues.glsl"
#include "instances.glsl"
#include "mesh_buffers.glsl"

const int DEPTHS = 0, IDS = 1;
layout(location = 0) uniform int stage;
layout(std430, binding = 10) readonly buffer Simplified { uvec4 simplified[]; };

const int MOST_PIXELS_A_THREAD = 100, TILE_SIDE = 64;
const ivec2 TILE_THREADS = ivec2(8, 4);
const float MARGIN = 1.0 / 256;  // Of a bounding box, for rounding [px].
const float BACK_DEPTH = 0.9999;  // Simplifying merges the two sides of a thin wall, and then the near one must win.

struct Triangle { mat3 corners; uint id; bool is_floor; bool culls_back; bool is_simplified; };
// A triangle in one view. Each of x, y, z and w has its three corners' values, and x / w is in pixels.
// With SECTION, `beyond` has how far each corner is on the side of the section plane that is cut away.
struct Projected { vec3 x, y, z, w, beyond; float facing; vec2 low, high; int view; uint id; };

bool fetch(Cluster source, out Triangle triangle) {
    Instance instance = instances[source.instance];
    uint level_number = source.triangle >> LEVEL_SHIFT, number = source.triangle & ((1u << LEVEL_SHIFT) - 1);
    Level level = meshes[instance.mesh].levels[level_number];
    if (number >= level.count) return false;
    uvec4 row = level_number == 0 ? uvec4(corners_of(instance, number), number) : simplified[level.first + number];
    for (int i = 0; i < 3; i++) triangle.corners[i] = to_world(instance, vertices[instance.first_vertex + row[i]][0].xyz);
    triangle.id = instance.first_id + row.w;
    triangle.is_floor = has(instance, IS_FLOOR);
#ifdef SECTION
    triangle.culls_back = false;
#else
    triangle.culls_back = has(instance, CULLS_BACK);
#endif
    triangle.is_simplified = level_number > 0;
    return true;
}

// The unnormalised barycentric coordinates of a point. Neighbours get exactly opposite values on their shared edge.
vec3 edge_functions(Projected t, vec2 point) {
    precise vec3 x = fma(vec3(-point.x), t.w, t.x), y = fma(vec3(-point.y), t.w, t.y);
    precise vec3 edges = x.yzx * y.zxy - x.zxy * y.yzx;
    return t.facing * edges;
}

float least(vec3 values) { return min(values.x, min(values.y, values.z)); }
float most(vec3 values) { return max(values.x, max(values.y, values.z)); }

// Returns whether any of the triangle may show.
bool project(Triangle triangle, int view, out Projected t) {
    vec2 size = view_size();
    for (int i = 0; i < 3; i++) {
        precise vec4 clip = clip_from_world[view] * vec4(triangle.corners[i], 1);
        precise vec2 pixel = (clip.xy + clip.w) * size / 2;
        t.x[i] = pixel.x;
        t.y[i] = pixel.y;
        t.z[i] = triangle.is_floor ? clip.z * FLOOR_DEPTH : clip.z;
        t.w[i] = clip.w;
        t.beyond[i] = triangle.is_floor ? -1.0 : beyond_section(triangle.corners[i]);
    }
#ifdef SECTION
    if (least(t.beyond) > 0) return false;
#endif
    if (least(vec3(most(t.x), most(t.y), most(t.w - t.z))) < 0) return false;
    if (most(size.x * t.w - t.x) < 0 || most(size.y * t.w - t.y) < 0) return false;
    t.low = vec2(0);
    t.high = size;
    if (least(t.w) > 0) {
        vec3 x = t.x / t.w, y = t.y / t.w;
        t.low = max(t.low, vec2(least(x), least(y)) - MARGIN);
        t.high = min(t.high, vec2(most(x), most(y)) + MARGIN);
    }
    t.view = view;
    t.id = triangle.id;
    t.facing = 1;
    t.facing = sign(dot(edge_functions(t, t.low), t.w));
    if (t.facing < 0 && triangle.is_simplified) t.z *= BACK_DEPTH;
    return t.facing > 0 || (t.facing < 0 && !triangle.culls_back);
}

void cover(Projected t, ivec2 pixel, int number) {
    vec3 edges = edge_functions(t, pixel + sample_position(number));
    if (least(edges) < 0) return;
#ifdef SECTION
    if (dot(edges, t.beyond) > 0) return;
#endif
    precise float depth = dot(edges, t.z) / dot(edges, t.w);
    if (!(depth > 0 && depth <= 1)) return;
    pixel.x += t.view * view_size().x;
    int depth_at = depth_index(pixel, number), id_at = id_index(pixel, number);
#ifdef ONE_PASS
    int pair_at = sample_index(pixel, number);
    if (!is_shadow) {
        atomicMax(pairs[pair_at], packUint2x32(uvec2(t.id, floatBitsToUint(depth))));
        return;
    }
#endif
    if (stage == DEPTHS) atomicMax(samples[depth_at], floatBitsToUint(depth));
    else if (samples[depth_at] == floatBitsToUint(depth)) atomicMax(samples[id_at], t.id);
}

// Covers the samples within a box, as one of several threads that take turns.
void cover_box(Projected t, vec2 low, vec2 high, ivec2 thread, ivec2 threads) {
    for (int number = 0; number < sample_count; number++) {
        ivec2 first = ivec2(ceil(low - sample_position(number))) + thread, last = ivec2(floor(high - sample_position(number)));
        for (int y = first.y; y <= last.y; y += threads.y)
            for (int x = first.x; x <= last.x; x += threads.x) cover(t, ivec2(x, y), number);
    }
}

ivec2 tile_grid(Projected t) {
    return ivec2(t.high - t.low) / TILE_SIDE + 1;
}

#ifdef TILES
void main() {
    uint count = min(tile_counts[stage], tiles.length());
    ivec2 thread = ivec2(THREAD % TILE_THREADS.x, THREAD / TILE_THREADS.x % TILE_THREADS.y);
    const uint PER_TILE = TILE_THREADS.x * TILE_THREADS.y;
    for (uint i = THREAD / PER_TILE; i < count; i += THREAD_COUNT / PER_TILE) {
        Tile tile = tiles[i];
        Triangle triangle;
        Projected t;
        if (!(fetch(tile.source, triangle) && project(triangle, tile.view, t))) continue;
        int columns = tile_grid(t).x;
        ivec2 cell = ivec2(tile.number % columns, tile.number / columns);
        vec2 low = t.low + TILE_SIDE * cell, high = min(t.low + TILE_SIDE * (cell + 1), t.high);
        vec3 furthest_inside = max(
            max(edge_functions(t, low), edge_functions(t, high)),
            max(edge_functions(t, vec2(low.x, high.y)), edge_functions(t, vec2(high.x, low.y))));
        if (least(furthest_inside) >= 0) cover_box(t, low, high, thread, TILE_THREADS);
    }
}
#else
// Returns whether the queue had room for them all.
bool queue_tiles(Cluster source, Projected t) {
    int count = tile_grid(t).x * tile_grid(t).y;
    uint first = atomicAdd(tile_counts[stage], count);
    for (int i = 0; i < count && first + i < tiles.length(); i++) tiles[first + i] = Tile(source, t.view, i);
    return first + count <= tiles.length();
}

void main() {
    uint count = min(cluster_count, clusters.length());
    for (uint i = THREAD / CLUSTER_SIZE; i < count; i += THREAD_COUNT / CLUSTER_SIZE) {
        Cluster source = Cluster(clusters[i].instance, clusters[i].triangle + THREAD % CLUSTER_SIZE);
        Triangle triangle;
        if (!fetch(source, triangle)) continue;
        for (int view = 0; view < view_count; view++) {
            Projected t;
            if (!project(triangle, view, t)) continue;
            vec2 sides = t.high - t.low + 1;
            if (sides.x * sides.y <= MOST_PIXELS_A_THREAD || !queue_tiles(source, t)) cover_box(t, t.low, t.high, ivec2(0), ivec2(1));
        }
    }
}
#endif
