// How the user has chosen to see the scene: the section plane, the view mode and passthrough.
#ifndef VIEW_FILTER
#define VIEW_FILTER
const int SHADED = 0, DEPTH = 1, NORMALS = 2, WIREFRAME = 3, BODIES = 4;

layout(std140, binding = 3) uniform ViewFilter {
    vec4 section;  // With no section it is (0, 0, 0, -1).
    float world_scale;  // World metres for each tracked metre.
    int view_mode;
    bool is_passthrough;
    bool is_x_ray;
};

// How far a point is on the side of the section plane that is cut away.
float beyond_section(vec3 point) {
    return dot(section, vec4(point, 1));
}

// White at the eye, and mid grey at 2 m.
float depth_shade(float metres) {
    return pow(1 / (1 + metres / (2 * world_scale)), 2.2);
}

// Steps of the golden angle keep neighbours' hues far apart. What is static is grey.
vec3 colour_of_node(int node) {
    vec3 hue = clamp(abs(fract(float(uint(node) * 40503u % 65536u) / 65536 + vec3(0, 2, 1) / 3) * 6 - 3) - 1, 0.0, 1.0);
    return node == 0 ? vec3(0.3) : 0.04 + 0.7 * hue * hue;
}
#endif
