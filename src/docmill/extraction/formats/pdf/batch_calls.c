/* The loops of batch_calls.py. They receive PDFium's functions as arguments, so they need none of its files. */

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "page_object.h"

typedef void *Handle;
typedef struct { float left, top, right, bottom; } Box;
typedef struct { float a, b, c, d, e, f; } Matrix;
typedef struct { double left, bottom, right, top; } InkBox;
typedef struct { double x, y; } Point;

void glyphs(unsigned (*unicode)(Handle, int), int (*box)(Handle, int, Box *),
            Handle page, int count, unsigned *codes, Box *boxes)
{
    for (int i = 0; i < count; i++) {
        codes[i] = unicode(page, i);
        box(page, i, boxes + i);
    }
}

void styles(int (*origin)(Handle, int, double *, double *), int (*matrix)(Handle, int, Matrix *),
            double (*size)(Handle, int), Handle page, int count, const int *indices,
            Point *origins, Matrix *matrices, double *sizes)
{
    for (int i = 0; i < count; i++) {
        origin(page, indices[i], &origins[i].x, &origins[i].y);
        matrix(page, indices[i], matrices + i);
        sizes[i] = size(page, indices[i]);
    }
}

void ink_boxes(int (*box)(Handle, int, double *, double *, double *, double *),
               Handle page, int count, const int *indices, InkBox *boxes)
{
    for (int i = 0; i < count; i++)
        box(page, indices[i], &boxes[i].left, &boxes[i].right, &boxes[i].bottom, &boxes[i].top);
}

/* Lists the characters that have an error, and returns their number. */
int unmapped(int (*has_error)(Handle, int), Handle page, int count, int *indices)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        if (has_error(page, i) > 0)
            indices[found++] = i;
    return found;
}

void owners(Handle (*owner)(Handle, int), Handle page, int count, const int *indices, Handle *found)
{
    for (int i = 0; i < count; i++)
        found[i] = owner(page, indices[i]);
}

typedef struct { unsigned short o, c, end; } LayerTag;
typedef struct { /* The functions of _OBJECT_FUNCTIONS. */
    int (*type)(Handle);
    int (*bounds)(Handle, float *, float *, float *, float *);
    int (*fill_color)(Handle, unsigned *, unsigned *, unsigned *, unsigned *);
    int (*segments)(Handle);
    int (*draw_mode)(Handle, int *, int *);
    int (*render_mode)(Handle);
    int (*marks)(Handle);
    Handle (*mark)(Handle, unsigned long);
    int (*mark_name)(Handle, LayerTag *, unsigned long, unsigned long *);
    Handle (*clip)(Handle);
    int (*clip_paths)(Handle);
    int (*clip_segments)(Handle, int);
    Handle (*clip_segment)(Handle, int, int);
    int (*point)(Handle, float *, float *);
    Handle (*font)(Handle);
    int (*font_data)(Handle, void *, size_t, size_t *);
    int (*stroke_color)(Handle, unsigned *, unsigned *, unsigned *, unsigned *);
    int (*stroke_width)(Handle, float *);
    int (*matrix)(Handle, Matrix *);
    int (*has_transparency)(Handle);
    int (*mark_value_type)(Handle, const char *);
} ObjectFunctions;

static void read_marks(const ObjectFunctions *get, Handle object, bool in_form, Object *out)
{
    for (int i = get->marks(object) - 1; i >= 0; i--) {
        Handle mark = get->mark(object, i);
        LayerTag name = {0};
        unsigned long length = 0;
        get->mark_name(mark, &name, sizeof name, &length);
        if (!memcmp(&name, &(LayerTag){'O', 'C'}, sizeof name))
            out->layered = true;
        if (in_form && get->mark_value_type(mark, "ActualText"))
            out->has_actual_text = true;
    }
}

static void read_clip(const ObjectFunctions *get, Handle object, int max_segments, Object *out)
{
    Handle clip = get->clip(object);
    for (int path = get->clip_paths(clip) - 1; path >= 0; path--) {
        int segments = get->clip_segments(clip, path);
        out->clip_segments = fmaxf(out->clip_segments, segments);
        if (segments > max_segments)
            continue;
        Bounds box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
        Point first = {0};
        Point last = {0}; /* It is measured from the first. */
        double area = 0;
        for (int i = 0; i < segments; i++) {
            float x = 0;
            float y = 0;
            get->point(get->clip_segment(clip, path, i), &x, &y);
            box = (Bounds){x < box.left ? x : box.left, y < box.bottom ? y : box.bottom,
                           x > box.right ? x : box.right, y > box.top ? y : box.top};
            first = i ? first : (Point){x, y};
            area += (last.x * (y - first.y) - last.y * (x - first.x)) / 2;
            last = (Point){x - first.x, y - first.y};
        }
        double box_area = ((double)box.right - box.left) * ((double)box.top - box.bottom);
        if (fabs(area) < out->clip_share * box_area)
            out->clip_share = fabs(area) / box_area;
        out->clip = (Bounds){fmaxf(out->clip.left, box.left), fmaxf(out->clip.bottom, box.bottom),
                             fminf(out->clip.right, box.right), fminf(out->clip.top, box.top)};
    }
}

static float stroke_width(const ObjectFunctions *get, Handle path)
{
    float width = 0;
    Matrix matrix = {0};
    get->stroke_width(path, &width);
    get->matrix(path, &matrix);
    return width * sqrt(fabs((double)matrix.a * matrix.d - (double)matrix.b * matrix.c));
}

void objects(const ObjectFunctions *get, Handle (*child)(Handle, int), Handle parent, int count, int in_form,
             int max_clip_segments, Handle *handles, Object *out)
{
    for (int i = 0; i < count; i++, out++) {
        Handle object = handles[i] = child(parent, i);
        int type = get->type(object);
        int mode = 0;
        int is_stroked = 0;
        unsigned red = 0, green = 0, blue = 0, alpha = 0;
        size_t font_bytes = 0;
        if (type == TEXT) {
            mode = get->render_mode(object);
            get->font_data(get->font(object), NULL, 0, &font_bytes);
        } else {
            get->draw_mode(object, &mode, &is_stroked);
        }
        bool is_outlined = type == TEXT && mode == STROKE;
        bool has_color = (is_outlined ? get->stroke_color : get->fill_color)(object, &red, &green, &blue, &alpha);
        *out = (Object){.type = type, .segments = get->segments(object), .mode = mode, .clip_share = 1,
                        .font_bytes = font_bytes, .stroke_width = is_stroked ? stroke_width(get, object) : 0,
                        .blended = type == TEXT && get->has_transparency(object) && (!has_color || alpha == UCHAR_MAX),
                        .red = red, .green = green, .blue = blue, .alpha = has_color ? alpha : (float)-1,
                        .clip = {-INFINITY, -INFINITY, INFINITY, INFINITY}};
        get->bounds(object, &out->bounds.left, &out->bounds.bottom, &out->bounds.right, &out->bounds.top);
        if (type == TEXT || type == FORM) {
            read_marks(get, object, in_form, out);
            read_clip(get, object, max_clip_segments, out);
        }
    }
}
