// Single-pass stereo for vertex shaders: instances alternate between the views.
#include "views.glsl"

invariant gl_Position;

int view_index() {
    return gl_InstanceID % view_count;
}

// Squeezes a view into its half of the target, and cuts it off at the middle.
void emit(vec4 clip) {
    float side = view_count == 1 ? 0.0 : float(view_index()) * 2.0 - 1.0;
    gl_ClipDistance[0] = clip.w + side * clip.x;
    gl_ClipDistance[1] = 1;  // The section plane's.
    gl_Position = vec4((clip.x + side * clip.w) / float(view_count), clip.yzw);
}
