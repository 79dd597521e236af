// Finds how much of the sky is hidden from each point of a depth map by what is near it. With BLUR, smooths that.
//
// Each texel of a 4 x 4 block looks in other directions, and the blur averages exactly one block, so no noise is left.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 0, rg32f) writeonly uniform image2D result;  // The occlusion, and the distance along the view's axis.
layout(location = 0) uniform vec4 lens;  // The tangents at the right and top edges, the near distance and the reach [m].

const int TAPS = 10;
const float BIAS = 0.12, STRENGTH = 2.6, MOST_TEXELS = 0.09, GOLDEN_ANGLE = 2.399963;

#ifdef BLUR
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), last = imageSize(result) - 1;
    if (any(greaterThan(at, last))) return;
    float own = texelFetch(source, at, 0).g;
    vec2 total = vec2(0);
    for (int y = -2; y <= 2; y++)
        for (int x = -2; x <= 2; x++) {
            vec2 other = texelFetch(source, clamp(at + ivec2(x, y), ivec2(0), last), 0).rg;
            float weight = (abs(x) == 2 ? 0.5 : 1.0) * (abs(y) == 2 ? 0.5 : 1.0);
            total += vec2(other.r, 1) * weight * clamp(1.5 - abs(other.g / own - 1) * last.y / 24, 0.0, 1.0);
        }
    imageStore(result, at, vec4(total.x / total.y, own, 0, 0));
}
#else
vec3 point_at(ivec2 at) {
    ivec2 size = imageSize(result);
    at = clamp(at, ivec2(0), size - 1);
    return vec3(((at + 0.5) / size * 2 - 1) * lens.xy, 1) * lens.z / max(texelFetch(source, at, 0).r, 1e-7);
}

// The step to whichever neighbour is more likely on the same surface.
vec3 slope(ivec2 at, vec3 point, ivec2 step) {
    vec3 ahead = point_at(at + step) - point, behind = point - point_at(at - step);
    bool is_ahead = behind == vec3(0) || (ahead != vec3(0) && abs(ahead.z) < abs(behind.z));
    return normalize(is_ahead ? ahead : behind);
}

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = imageSize(result);
    if (any(greaterThanEqual(at, size))) return;
    vec3 point = point_at(at), normal = normalize(cross(slope(at, point, ivec2(0, 1)), slope(at, point, ivec2(1, 0))));
    float radius = min(lens.w / point.z / lens.y / 2, MOST_TEXELS) * size.y, total = 0;
    int phase = (at.x & 3) * 4 + (at.y & 3);
    for (int i = 0; i < TAPS && radius > 2; i++) {
        float share = (i + (phase * 7 % 16 + 0.5) / 16) / TAPS, angle = GOLDEN_ANGLE * i + 0.3926991 * phase;
        vec2 offset = (1.5 + (radius - 1.5) * share * share) * vec2(cos(angle), sin(angle));
        vec3 towards = point_at(at + ivec2(round(offset))) - point;
        float squared = dot(towards, towards), nearness = max(1 - squared / (lens.w * lens.w), 0.0);
        total += nearness * nearness * max(dot(towards, normal) * inversesqrt(squared + 1e-12) - BIAS, 0.0);
    }
    imageStore(result, at, vec4(min(STRENGTH * total / TAPS, 1.0) * smoothstep(2.0, 6.0, radius), point.z, 0, 0));
}
#endif
