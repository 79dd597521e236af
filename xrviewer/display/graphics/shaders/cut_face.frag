// Fills the section plane with hatching, wherever winding.frag has found it to be within a solid.
#include "views.glsl"
#include "view_filter.glsl"

layout(binding = 0) uniform sampler2D windings;
in vec3 ray;
flat in int view;
out vec4 result;

void main() {
    float steps = -beyond_section(eye(view)) / dot(section.xyz, ray);
    vec3 point = eye(view) + steps * ray;
    vec3 across = normalize(cross(section.xyz, abs(section.z) < 0.9 ? vec3(0, 0, 1) : vec3(1, 0, 0)));
    float phase = dot(point, across + cross(section.xyz, across)) / (0.02 * world_scale), width = fwidth(phase);
    vec4 sum = texelFetch(windings, ivec2(gl_FragCoord.xy), 0), clip = clip_from_world[view] * vec4(point, 1);
    if (abs(sum.a) < 0.5 || beyond_section(eye(view)) <= 0 || steps <= 0) discard;
    float line = (1 - smoothstep(0.08, 0.08 + width, abs(fract(phase) - 0.5))) * (1 - smoothstep(0.15, 0.4, width));
    vec3 colour = mix(clamp(sum.rgb / sum.a / 32, 0.0, 1.0), vec3(0.9, 0.3, 0.1), 0.2) * (0.8 - 0.45 * line);
    if (view_mode == DEPTH) colour = vec3(depth_shade(distance(point, eye(view))));
    if (view_mode == NORMALS) colour = pow(max(section.xyz / 2 + 0.5, 0.0), vec3(2.2));
    result = vec4(colour, 1);
    gl_FragDepth = min(clip.z / clip.w, 1.0);
}
