// The attributes of a point on a surface. They go from the vertex shader to a fragment shader, or with no DIRECTION
// are filled in by a compute shader.
#ifdef DIRECTION
#define FLAT flat
DIRECTION Surface {
#else
#define FLAT
struct Surface {
#endif
    vec3 position;
    vec3 normal;
    vec2 uv;
    vec4 tint;
    FLAT vec3 eye;
    FLAT vec4 colour_opacity;
    FLAT vec4 emission_cutout;
    FLAT vec4 specular_roughness;
    FLAT vec4 metallic_coat_coatroughness_occlusion;
    FLAT vec4 ambient_partition;
    FLAT vec4 partition_tint;  // Its alpha is how much of the surface's colour it replaces.
    FLAT float is_ground;  // Whether it only catches shadows in passthrough.
} surface;
