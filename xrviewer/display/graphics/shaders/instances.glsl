// The tables of instances, nodes, materials and partitions.
// Matrices are stored as three rows, so points multiply them from the left.
#include "view_filter.glsl"

const uint IS_FLOOR = 1, CULLS_BACK = 2, IS_DEFERRED = 4, IS_GROUND = 8;
const float FLOOR_DEPTH = 0.9995;  // The added floor gives way to a stage's own at the same height.

struct Instance {
    mat3x4 matrix;
    int node, material, partition_index, mesh;
    uint first_index, first_vertex, first_id, flags;
};
struct Partition { vec3 offset; bool is_visible; vec4 ambient; vec4 tint; };
layout(std430, binding = 0) readonly buffer Instances { Instance instances[]; };
layout(std430, binding = 1) readonly buffer Nodes { mat3x4 nodes[]; };
layout(std430, binding = 3) readonly buffer Partitions { Partition partitions[]; };  // What is shared comes first.

bool has(Instance instance, uint flag) {
    return (instance.flags & flag) != 0;
}

Partition partition_of(Instance instance) {
    return partitions[instance.partition_index + 1];
}

vec3 to_world(Instance instance, vec3 position) {
    precise vec3 world = vec4(vec4(position, 1) * instance.matrix, 1) * nodes[instance.node] + partition_of(instance).offset;
    return world;
}

#ifndef DEPTH_ONLY
layout(std430, binding = 2) readonly buffer Materials { mat4 materials[]; };
layout(std430, binding = 5) readonly buffer Colours { vec4 colours[]; };  // Of each instance.

void describe_surface(Instance instance, vec3 world, vec3 normal, vec4 colour, vec3 seen_from) {
    // The cofactor matrix keeps normals right under any scale, and needs no inverse.
    mat3 m = transpose(mat3(instance.matrix) * mat3(nodes[instance.node]));
    vec3 turned = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) * normal;
    turned /= max(max(abs(turned.x), abs(turned.y)), max(abs(turned.z), 1e-30));
    mat4 material = materials[instance.material];
    surface.position = world;
    surface.normal = turned * inversesqrt(max(dot(turned, turned), 1e-12));
    surface.tint = colour;
    surface.eye = seen_from;
    surface.colour_opacity = material[0];
    surface.emission_cutout = material[1];
    surface.specular_roughness = material[2];
    surface.metallic_coat_coatroughness_occlusion = material[3];
    surface.ambient_partition = vec4(partition_of(instance).ambient.rgb, instance.partition_index);
    surface.partition_tint = partition_of(instance).tint;
    surface.is_ground = float(has(instance, IS_GROUND));
    if (view_mode == BODIES) surface.partition_tint = vec4(colour_of_node(instance.node), 1);
    if (view_mode == WIREFRAME) surface.partition_tint = vec4(0.05, 0.055, 0.07, 1);
}
#endif
