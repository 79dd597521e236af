// Draws the sky behind everything.
#include "sky.glsl"

in vec3 ray;
out vec4 result;

void main() {
    result = background(ray);
}
