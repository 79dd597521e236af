// Queues the triangles of each instance that a view may see, at the coarsest level that moves no vertex by a pixel.
#define DEPTH_ONLY
#include "raster_queues.glsl"
#include "instances.glsl"

layout(std430, binding = 4) readonly buffer Hidden { uint hidden[]; };  // A bit for each instance, or none at all.

const float FULL_DETAIL_WITHIN = 4;  // [m] That takes in the far end of a robot that is 2 m away.
const float NEVER = 1e20;

bool is_outside(vec4 plane, vec3 centre, float radius) {
    return dot(plane, vec4(centre, 1)) < -radius * length(plane.xyz);
}

// The most pixels that a point within a sphere can move on screen for each metre, or 0 if the view cannot see it.
float pixels_a_metre(int view, vec3 centre, float radius) {
    mat4 rows = transpose(clip_from_world[view]);
    if (is_outside(rows[3] + rows[0], centre, radius) || is_outside(rows[3] - rows[0], centre, radius)) return 0;
    if (is_outside(rows[3] + rows[1], centre, radius) || is_outside(rows[3] - rows[1], centre, radius)) return 0;
    vec4 clip = vec4(centre, 1) * rows;
    float perspective = length(rows[3].xyz), nearest = clip.w - radius * perspective;
    if (nearest < FULL_DETAIL_WITHIN * perspective) return NEVER;
    // Towards the edge of a view, moving nearer or further also moves a point across the screen.
    vec2 at = clamp(clip.xy / clip.w, -1.0, 1.0);
    vec2 slopes = vec2(length(rows[0].xyz - at.x * rows[3].xyz), length(rows[1].xyz - at.y * rows[3].xyz)) * view_size() / 2;
    return max(slopes.x, slopes.y) * clip.w / (nearest * nearest);
}

// A bound on how much a matrix can lengthen a vector. It is exact if its axes are at right angles.
float stretch(mat3 m) {
    mat3 squared = m * transpose(m);
    vec3 sums = abs(squared[0]) + abs(squared[1]) + abs(squared[2]);
    return sqrt(max(sums.x, max(sums.y, sums.z)));
}

void queue(uint index) {
    Instance instance = instances[index];
    if (!has(instance, IS_DEFERRED) || (!has_floor && has(instance, IS_FLOOR)) || !partition_of(instance).is_visible) return;
    if (index / 32 < hidden.length() && (hidden[index / 32] >> index % 32 & 1u) != 0) return;
    float scale = stretch(mat3(instance.matrix) * mat3(nodes[instance.node])), pixels = 0;
    vec4 sphere = meshes[instance.mesh].sphere;
    for (int view = 0; view < view_count; view++)
        pixels = max(pixels, sphere.w < 0 ? NEVER : pixels_a_metre(view, to_world(instance, sphere.xyz), scale * sphere.w));
    if (!(pixels * scale > 0)) return;
    uint level = 0;
    for (int i = 1; i < LEVEL_COUNT && pixels < NEVER; i++) {
        Level coarser = meshes[instance.mesh].levels[i];
        if (coarser.count > 0 && coarser.error * scale * pixels <= 1) level = i;
    }
    uint count = meshes[instance.mesh].levels[level].count, needed = (count + CLUSTER_SIZE - 1) / CLUSTER_SIZE;
    uint first = atomicAdd(cluster_count, needed);
    for (uint i = 0; i < needed && first + i < clusters.length(); i++)
        clusters[first + i] = Cluster(index, level << LEVEL_SHIFT | i * CLUSTER_SIZE);
    int picture = picture_kind();
    atomicAdd(triangle_counts[picture], count);
}

void main() {
    for (uint index = THREAD; index < instances.length(); index += THREAD_COUNT) queue(index);
}
