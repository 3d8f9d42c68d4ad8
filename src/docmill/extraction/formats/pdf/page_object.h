/* One object of a page, with the columns that batch_calls.py lists. */

typedef struct { float left, bottom, right, top; } Bounds;
typedef struct {
    float type, segments, mode, layered, clip_segments, font_bytes, red, green, blue, alpha;
    Bounds bounds, clip;
} Object;
