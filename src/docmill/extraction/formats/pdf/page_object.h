/* One object of a page, with the columns that batch_calls.py lists. */

/* These are PDFium's FPDF_PAGEOBJ and FPDF_TEXTRENDERMODE constants. */
enum { UNKNOWN, TEXT, PATH, IMAGE, SHADING, FORM };
enum { FILL, STROKE, FILL_STROKE, INVISIBLE, FILL_CLIP, STROKE_CLIP, FILL_STROKE_CLIP, CLIP_ONLY };

typedef struct { float left, bottom, right, top; } Bounds;
typedef struct {
    float type, segments, mode, layered, clip_segments, clip_share, font_bytes, stroke_width, blended, has_actual_text;
    float red, green, blue, alpha;
    Bounds bounds, clip;
} Object;
