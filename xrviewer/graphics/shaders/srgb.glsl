// A shader cannot store into an sRGB image, so it encodes the colour itself.
vec4 encoded(vec3 colour) {
    colour = clamp(colour, 0.0, 1.0);
    vec3 curve = 1.055 * pow(colour, vec3(1 / 2.4)) - 0.055;
    return vec4(mix(12.92 * colour, curve, greaterThan(colour, vec3(0.0031308))), 1);
}
