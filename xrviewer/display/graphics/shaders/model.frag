// Lights a hand or a controller from above and from the eye, so that it reads the same in any scene.
in vec3 outward;
in vec3 to_eye;
in vec4 colour;
out vec4 result;

void main() {
    vec3 n = normalize(outward), v = normalize(to_eye), l = normalize(v + vec3(0, 0, 1.4));
    float facing = abs(dot(n, v)), rim = (1 - facing) * (1 - facing);
    float lit = 0.2 + 0.1 * n.z + 0.62 * max(dot(n, l), 0.0) + 0.1 * facing;
    float shine = 0.07 * pow(max(dot(n, normalize(l + v)), 0.0), 24.0) + 0.06 * rim * rim;
    result = vec4(colour.rgb * lit + shine, 1) * colour.a;
}
