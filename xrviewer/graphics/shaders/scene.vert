#include "place.glsl"
#define DIRECTION out
#include "surface.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 colour;

// Matrices are stored as three rows, so points multiply them from the left.
struct Instance { mat3x4 matrix; vec4 colour; ivec4 node_material_partition; };
struct Partition { vec4 offset; vec4 ambient; };
layout(std430, binding = 0) readonly buffer Instances { Instance instances[]; };
layout(std430, binding = 1) readonly buffer Nodes { mat3x4 nodes[]; };
layout(std430, binding = 2) readonly buffer Materials { mat4 materials[]; };
layout(std430, binding = 3) readonly buffer Partitions { Partition partitions[]; };  // What is shared comes first.

#ifdef SKETCH
// A mark's arrays, as they are. It is in the world and in no partition, and has one material.
layout(std430, binding = 4) readonly buffer Placements { vec4 placements[]; };
layout(std430, binding = 5) readonly buffer Colours { vec4 colours[]; };

Instance this_instance() {
    int i = gl_InstanceID / view_count;
#ifdef DOTS
    vec4 ball = placements[i];
    mat3x4 matrix = mat3x4(ball.w, 0, 0, ball.x, 0, ball.w, 0, ball.y, 0, 0, ball.w, ball.z);
#else
    mat3x4 matrix = mat3x4(placements[3 * i], placements[3 * i + 1], placements[3 * i + 2]);
#endif
    return Instance(matrix, colours[i], ivec4(0, 0, -1, 0));
}
#else
layout(location = 4) in uint instance_index;

Instance this_instance() {
    return instances[instance_index];
}
#endif

void main() {
    Instance instance = this_instance();
    ivec4 ids = instance.node_material_partition;
    mat3x4 node = nodes[ids.x];
    vec3 world = vec4(vec4(position, 1) * instance.matrix, 1) * node + partitions[ids.z + 1].offset.xyz;
    vec4 clip = clip_from_world[view_index()] * vec4(world, 1);
#ifdef FLOOR
    clip.z *= 0.9995;  // It gives way to a stage's own floor at the same height.
#endif
    emit(clip);

#ifndef DEPTH_ONLY
    // The cofactor matrix keeps normals right under any scale, and needs no inverse.
    mat3 m = transpose(mat3(instance.matrix) * mat3(node));
    vec3 turned = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) * normal;
    turned /= max(max(abs(turned.x), abs(turned.y)), max(abs(turned.z), 1e-30));
    mat4 material = materials[ids.y];
    surface.position = world;
    surface.normal = turned * inversesqrt(max(dot(turned, turned), 1e-12));
    surface.uv = uv;
    surface.tint = colour * instance.colour;
    surface.eye = eye[view_index()].xyz;
    surface.colour_opacity = material[0];
    surface.emission_cutout = material[1];
    surface.specular_roughness = material[2];
    surface.metallic_coat_coatroughness_occlusion = material[3];
    surface.ambient_partition = vec4(partitions[ids.z + 1].ambient.rgb, ids.z);
#endif
}
