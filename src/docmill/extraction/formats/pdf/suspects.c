/* Tells in one pass whether all the text of a page is plainly visible, as it is on nine pages in ten.
 *
 * suspects.py defines and explains the rules, and is asked whenever the answer here is no. Both compute in single
 * precision. */

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "../../thresholds.h"
#include "page_object.h"

#define THICKNESS(box) MIN((box).right - (box).left, (box).top - (box).bottom)

static bool is_clipped(const Thresholds *t, const Object *text, Bounds page)
{
    if (!text->clip_segments)
        return false;
    Bounds box = text->bounds;
    Bounds clip = text->clip;
    float limit = (float)t->max_clipped * THICKNESS(box);
    return text->clip_segments > t->max_rounded_segments || text->clip_share < (float)t->min_clip_share ||
           text->clip_segments == t->rectangle_segments + t->rectangle_segments ||
           clip.left - MAX(box.left, page.left) > limit || clip.bottom - MAX(box.bottom, page.bottom) > limit ||
           MIN(box.right, page.right) - clip.right > limit || MIN(box.top, page.top) - clip.top > limit;
}

static bool is_covered_or_faint(const Thresholds *t, const Object *text, const Object **shapes, int count)
{
    bool is_faint = MIN(text->red, MIN(text->green, text->blue)) > t->max_level - t->min_contrast;
    float margin = (float)t->min_overlap * THICKNESS(text->bounds);
    Bounds box = {text->bounds.left + margin, text->bounds.bottom + margin,
                  text->bounds.right - margin, text->bounds.top - margin};
    for (int i = 0; i < count; i++) {
        const Object *shape = shapes[i];
        Bounds area = shape->bounds;
        if (!(box.bottom < area.top && box.top > area.bottom && box.left < area.right && box.right > area.left))
            continue;
        if (shape > text)
            return true;
        if (shape->type != PATH || !shape->mode)
            continue;
        float contrast = MAX(fabsf(shape->red - text->red), fabsf(shape->green - text->green));
        bool paints_all = shape->segments <= t->rectangle_segments && area.left <= box.left &&
                          area.bottom <= box.bottom && area.right >= box.right && area.top >= box.top;
        if (MAX(contrast, fabsf(shape->blue - text->blue)) < t->min_contrast)
            is_faint = true;
        else if (paints_all && (shape->alpha == t->max_level || shape->alpha < 0))
            is_faint = false;
    }
    return is_faint;
}

/* Lists the shapes that are thick enough to hide a letter, and returns their number, or -1 for a broken box. */
static int find_shapes(const Thresholds *t, const Object *objects, int count, const Object **shapes)
{
    float left = INFINITY;
    float right = -INFINITY;
    for (const Object *object = objects; object < objects + count; object++) {
        Bounds box = object->bounds;
        if (!isfinite(box.left + box.bottom + box.right + box.top))
            return -1;
        if (object->type == TEXT) {
            left = MIN(left, box.left);
            right = MAX(right, box.right);
        }
    }
    float text_width = MIN(right - left, (float)t->max_text_width);
    float min_side = (float)t->min_shape_side * text_width;
    float min_stroke = (float)t->min_stroke_width * text_width;
    int found = 0;
    for (const Object *object = objects; object < objects + count; object++) {
        bool is_filled = (object->type != TEXT && object->mode > 0) || object->type == IMAGE || object->type == SHADING;
        if ((is_filled && THICKNESS(object->bounds) >= min_side) || object->stroke_width > min_stroke)
            shapes[found++] = object;
    }
    return found;
}

int is_plainly_visible(const Thresholds *t, const Object *objects, int count, const Bounds *page)
{
    const Object **shapes = malloc(((size_t)count + 1) * sizeof *shapes);
    int shape_count = shapes ? find_shapes(t, objects, count, shapes) : -1;
    bool is_plain = shape_count >= 0;
    for (const Object *text = objects; is_plain && text < objects + count; text++) {
        if (text->type != TEXT || THICKNESS(text->bounds) <= 0)
            continue;
        bool is_unpainted = (text->alpha >= 0 && text->alpha < t->min_alpha) || text->mode == INVISIBLE ||
                            text->mode == CLIP_ONLY;
        is_plain = !(is_unpainted || text->layered || text->blended || is_clipped(t, text, *page) ||
                     is_covered_or_faint(t, text, shapes, shape_count));
    }
    free(shapes);
    return is_plain;
}
