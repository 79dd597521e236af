// Averages each pixel's samples, in linear light.
#include "srgb.glsl"

layout(local_size_x = 16, local_size_y = 8) in;
layout(binding = 0) uniform sampler2DMS samples;
layout(binding = 1, rgba8) writeonly uniform image2D colours;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(at, imageSize(colours)))) return;
    int count = textureSamples(samples);
    vec3 sum = vec3(0);
    for (int i = 0; i < count; i++) sum += texelFetch(samples, at, i).rgb;
    imageStore(colours, at, encoded(sum / float(count)));
}
