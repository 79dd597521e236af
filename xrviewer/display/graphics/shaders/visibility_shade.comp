// Shades each pixel from the triangles that the rasteriser found at its samples, or as the sky.
#extension GL_NV_gpu_shader5 : enable
#include "views.glsl"
#include "samples.glsl"
#include "surface.glsl"
#include "instances.glsl"
#include "mesh_buffers.glsl"
#include "shade.glsl"

layout(local_size_x = GROUP_WIDTH, local_size_y = GROUP_HEIGHT) in;
layout(location = 0) uniform bool resolves;  // Otherwise every sample keeps a depth and a colour of its own.

const uint SKY = 0xFFFFFFFFu;
const float DECAL_MARGIN = 1 - 1e-5;  // So that a surface that is drawn later, in the same plane, passes the depth test.

// IDs number the triangles of all the instances in order.
int instance_with(uint id) {
    int low = 0;
    for (int step = 1 << findMSB(instances.length()); step > 0; step /= 2)
        if (low + step < instances.length() && instances[low + step].first_id <= id) low += step;
    return low;
}

vec3 along_ray(vec3 ray, vec3 face, float height) {
    float slope = dot(ray, face);
    return ray * (height / min(slope, -1e-9));
}

// `rays` has how the pixel's ray changes to the right and upwards, and then that ray. The triangle is always one of the
// full mesh's, which is within a pixel of the simplified one that was rasterised.
vec4 on_triangle(uint id, vec3 seen_from, mat3 rays) {
    int index = instance_with(id);
    Instance instance = instances[index];
    uvec3 numbers = instance.first_vertex + corners_of(instance, id - instance.first_id);
    mat3 corners, normals;
    mat3x2 uvs;
    mat3x4 tints;
    for (int i = 0; i < 3; i++) {
        mat3x4 vertex = vertices[numbers[i]];
        corners[i] = to_world(instance, vertex[0].xyz) - seen_from;
        normals[i] = vec3(vertex[0].w, vertex[1].xy);
        uvs[i] = vertex[1].zw;
        tints[i] = vertex[2];
    }
    vec3 a = corners[1] - corners[0], b = corners[2] - corners[0];
    vec3 area = cross(a, b);
    if (area == vec3(0)) area = -rays[2];  // A triangle with no area can have some once it is simplified.
    vec3 face = normalize(area / max(max(abs(area.x), abs(area.y)), abs(area.z)));
    face = dot(face, corners[0]) > 0 ? -face : face;
    float height = dot(corners[0], face);
    vec3 hit = along_ray(rays[2], face, height);
    mat2x3 slopes = mat2x3(along_ray(rays[2] + rays[0], face, height) - hit, along_ray(rays[2] + rays[1], face, height) - hit);
    mat3x2 to_weights = transpose(mat2x3(cross(b, face), cross(face, a))) / dot(area, face);
    vec2 inside = to_weights * (hit - corners[0]);
    // Seen edge on, a triangle's plane is met far outside it.
    vec3 weights = clamp(vec3(1 - inside.x - inside.y, inside), 1e-6, 1.0);
    weights /= weights.x + weights.y + weights.z;
    bool is_floor = has(instance, IS_FLOOR);
    vec3 position = seen_from + (is_floor ? hit : corners * weights);
    describe_surface(instance, position, normals * weights, tints * weights * colours[index], seen_from);
    vec3 unmapped = smooth_normal(face), n = unmapped;
#ifdef TEXTURED
    surface.uv = uvs * weights;
    mat2 uv_slopes = mat2(uvs[1] - uvs[0], uvs[2] - uvs[0]) * (to_weights * slopes);
    sample_maps(instance.material, uv_slopes);
    if (is_mapped(NORMAL)) n = normal_mapped(n, slopes, uv_slopes);
#endif
    return shade(n, unmapped, 1, is_floor, abs(slopes[0].xy) + abs(slopes[1].xy));
}

vec4 to_srgb(vec4 premultiplied) {
    vec3 colour = premultiplied.rgb;
    colour = mix(12.92 * colour, 1.055 * pow(colour, vec3(1 / 2.4)) - 0.055, greaterThan(colour, vec3(0.0031308)));
    return vec4(colour, premultiplied.a);
}

void store(ivec2 pixel, int number, float depth, vec4 colour) {
    samples[depth_index(pixel, number)] = floatBitsToUint(depth * DECAL_MARGIN);
    samples[id_index(pixel, number)] = packUnorm4x8(to_srgb(colour));
}

uint id_at(ivec2 pixel, int number) {
    return samples[depth_index(pixel, number)] != 0 ? samples[id_index(pixel, number)] : SKY;
}

vec4 colour_of(uint id, int view, mat3 rays) {
    return clamp(id == SKY ? background(rays[2]) : on_triangle(id, eye(view), rays), 0.0, 1.0);
}

#ifdef FOVEATED
// Away from the gaze, the first quarter of the threads shade one pixel of each 2 x 2 block. The block's others take that
// colour if they have the same triangle, which leaves most of the other threads with nothing to do.
layout(location = 1) uniform vec3 gaze;
const float FOVEA = 0.94;  // The cosine of 20 degrees.
const uint COLUMNS = GROUP_WIDTH / 2, BLOCKS = COLUMNS * GROUP_HEIGHT / 2;
shared uint block_ids[BLOCKS];
shared vec4 block_colours[BLOCKS];
#endif

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = target_size / ivec2(view_count, 1);
#ifdef FOVEATED
    uint block = gl_LocalInvocationIndex % BLOCKS, corner = gl_LocalInvocationIndex / BLOCKS;
    at = ivec2(gl_WorkGroupID.xy * gl_WorkGroupSize.xy + 2 * uvec2(block % COLUMNS, block / COLUMNS) + uvec2(corner % 2, corner / 2));
#endif
    int view = min(at.x / size.x, view_count - 1);
    bool is_inside = all(lessThan(at, target_size)), has_colour = false;
    mat3 ray_from = mat3(ray_from_clip[view]);
    vec3 ray = ray_from * vec3((vec2(at.x % size.x, at.y) + 0.5) / size * 2 - 1, 1);
    mat3 rays = mat3(ray_from[0] * 2 / size.x, ray_from[1] * 2 / size.y, ray);
    uint shaded = SKY;
    vec4 colour = vec4(0), total = vec4(0);
#ifdef FOVEATED
    if (corner == 0 && is_inside) block_colours[block] = colour_of(block_ids[block] = id_at(at, 0), view, rays);
    barrier();
    has_colour = corner == 0 || dot(normalize(ray), gaze) < FOVEA;
    shaded = block_ids[block];
    colour = block_colours[block];
#endif
    if (!is_inside) return;
    float furthest = 1;
    for (int i = 0; i < sample_count; i++) {
        float depth = uintBitsToFloat(samples[depth_index(at, i)]);
        uint id = id_at(at, i);
        if (!has_colour || id != shaded) colour = colour_of(shaded = id, view, rays);
        has_colour = true;
        if (!resolves) store(at, i, depth, colour);
        total += colour;
        furthest = min(furthest, depth);
    }
    // With the nearest depth, the background would show as a halo in front of whatever is drawn later.
    if (resolves) store(at, 0, furthest, total / sample_count);
}
