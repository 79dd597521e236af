// What the scene's vertex shader hands to its fragment shaders.
DIRECTION Surface {
    vec3 position;
    vec3 normal;
    vec2 uv;
    vec4 tint;
    flat vec3 eye;
    flat vec4 colour_opacity;
    flat vec4 emission_cutout;
    flat vec4 specular_roughness;
    flat vec4 metallic_coat_coatroughness_occlusion;
    flat vec4 ambient_partition;
} surface;
