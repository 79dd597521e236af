// Covers the viewport with one triangle.
void main() {
    gl_ClipDistance[0] = 1;
    gl_ClipDistance[1] = 1;
    gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1, 0, 1);
}
