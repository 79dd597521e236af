// Wraps a hand's capsules in one skin. Each vertex starts on its own capsule, and moves out to their blended surface.
#include "stereo.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) uniform int palm_count;  // These come first. The others are fingers, which never blend together.

struct Stroke { vec4 start; vec4 end; vec4 colour; };
layout(std430, binding = 4) readonly buffer Strokes { Stroke strokes[]; };

out vec3 outward;
out vec3 to_eye;
out vec4 colour;

// The direction out of a capsule at a point, and the distance from it.
vec4 capsule(vec3 point, Stroke stroke) {
    vec3 along = stroke.end.xyz - stroke.start.xyz;
    float share = clamp(dot(point - stroke.start.xyz, along) / max(dot(along, along), 1e-14), 0.0, 1.0);
    vec4 ball = mix(stroke.start, stroke.end, share);
    float apart = max(distance(point, ball.xyz), 1e-9);
    return vec4((point - ball.xyz) / apart, apart - ball.w);
}

// Fills the crease between two surfaces. It adds nothing where they face the same way, or every joint would swell.
vec4 blend(vec4 a, vec4 b, float widest) {
    float width = widest * max(distance(a.xyz, b.xyz), 1e-3);
    vec2 share = clamp(0.5 + (b.w - a.w) / (2 * vec2(width, widest)), 0.0, 1.0);
    return vec4(mix(b.xyz, a.xyz, share.y), mix(b.w, a.w, share.x) - width * share.x * (1 - share.x));
}

vec4 skin(vec3 point) {
    float size = strokes[0].start.w;
    vec4 palm = capsule(point, strokes[0]), finger = capsule(point, strokes[palm_count]);
    for (int i = 1; i < palm_count; i++) palm = blend(palm, capsule(point, strokes[i]), 0.8 * size);
    for (int i = palm_count + 1; i < strokes.length(); i++) finger = blend(finger, capsule(point, strokes[i]), 0.08 * size);
    vec4 both = blend(palm, finger, 0.5 * size);
    return vec4(normalize(both.xyz + 1e-9), both.w);
}

void main() {
    Stroke stroke = strokes[gl_InstanceID / view_count];
    vec3 along = stroke.end.xyz - stroke.start.xyz;
    vec3 z = dot(along, along) > 1e-14 ? normalize(along) : vec3(0, 0, 1);
    vec3 x = normalize(cross(abs(z.x) < 0.9 ? vec3(1, 0, 0) : vec3(0, 1, 0), z));
    vec4 ball = mix(stroke.start, stroke.end, clamp(position.z / 2 + 0.5, 0.0, 1.0));
    vec3 world = ball.xyz + ball.w * mat3(x, cross(z, x), z) * normal;
    for (int step = 0; step < 3; step++) {
        vec4 found = skin(world);
        world -= found.w * (outward = found.xyz);
    }
    colour = stroke.colour;
    to_eye = eye(view_index()) - world;
    emit(clip_from_world[view_index()] * vec4(world, 1));
}
