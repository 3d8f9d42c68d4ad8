/* Finds the words of a simple page in one pass. A simple page has level, left-to-right text with nothing to fix.
 *
 * glyphs.py and word_grouping.py define and explain the rules. This file gives up on any page that needs more of them
 * than it has. Where NumPy computes in single precision, it casts the threshold to float, so that both round alike. */

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "../../thresholds.h"

#define WIDTH(glyph) ((glyph).box.right - (glyph).box.left)
#define HEIGHT(glyph) ((glyph).box.top - (glyph).box.bottom)
#define IS_LETTER(code) (((code) >= 'a' && (code) <= 'z') || ((code) >= 'A' && (code) <= 'Z'))

enum { ORDINARY, WHITE_SPACE, INVISIBLE, MEANINGLESS, MARK, RIGHT_TO_LEFT }; /* As in code_points.py. */
enum { NO_SPACE, GUESSED_SPACE, DRAWN_SPACE };                               /* As in glyphs.py. */
enum { GIVE_UP = -1 };

typedef struct { float left, top, right, bottom; } Box;
typedef struct { float a, b, c, d, e, f; } Matrix;
typedef struct { double left, top, right, bottom; } WordBox;
typedef struct { Box box; unsigned code; int index, space; } Glyph;
typedef struct { double x, y, width, size; int first, after, row, rank; } Run;
typedef struct {
    unsigned (*unicode)(void *, int);
    int (*box)(void *, int, Box *);
    int (*origin)(void *, int, double *, double *);
    int (*matrix)(void *, int, Matrix *);
    double (*size)(void *, int);
    int (*ink_box)(void *, int, double *, double *, double *, double *);
    const unsigned char *kinds; /* The kind of each code point. */
    size_t last_kind;           /* The last index of that table. */
} Lookups;

static bool has_ink(const Thresholds *t, const Lookups *lookups, void *page, Glyph glyph)
{
    double left = 0, right = 0, bottom = 0, top = 0;
    lookups->ink_box(page, glyph.index, &left, &right, &bottom, &top);
    return MIN(right - left, top - bottom) > t->min_ink_side * HEIGHT(glyph);
}

static int read_glyphs(const Thresholds *t, const Lookups *lookups, void *page, int count, Box visible, Glyph *glyphs)
{
    double page_length = MAX((double)visible.right - visible.left, (double)visible.top - visible.bottom);
    float max_size = t->max_glyph_size * page_length;
    float overstrike = t->overstrike_offset;
    int n = 0;
    for (int i = 0; i < count; i++) {
        Glyph glyph = {.code = lookups->unicode(page, i), .index = i};
        lookups->box(page, i, &glyph.box);
        Box box = glyph.box;
        int kind = lookups->kinds[MIN(glyph.code, lookups->last_kind)];
        if (glyph.code == ' ' && box.top > box.bottom && has_ink(t, lookups, page, glyph))
            return GIVE_UP; /* The font may misname a letter. */
        if (kind == WHITE_SPACE && n) {
            int space = box.top > box.bottom ? DRAWN_SPACE : glyph.code == ' ' ? GUESSED_SPACE : NO_SPACE;
            glyphs[n - 1].space = MAX(glyphs[n - 1].space, space);
        }
        if (kind == WHITE_SPACE || kind == INVISIBLE || box.right <= visible.left || box.top <= visible.bottom ||
            box.left >= visible.right || box.bottom >= visible.top)
            continue;
        if (!(fabsf(WIDTH(glyph)) < max_size && fabsf(HEIGHT(glyph)) < max_size))
            return GIVE_UP;
        if (kind == MARK || kind == RIGHT_TO_LEFT || kind == MEANINGLESS)
            return GIVE_UP;
        if (n && glyphs[n - 1].code == glyph.code) {
            Glyph last = glyphs[n - 1];
            float across = fabsf(last.box.left - box.left);
            float up = fabsf(last.box.top - box.top);
            if ((across || up) && across < overstrike * fabsf(WIDTH(last)) && up < overstrike * fabsf(HEIGHT(last)))
                return GIVE_UP; /* This is fake bold. */
        }
        if (n && glyphs[n - 1].index == i - 1) {
            Box last = glyphs[n - 1].box;
            if (box.top <= (last.top + last.bottom) / 2 && box.left < last.right && box.right > last.left)
                return GIVE_UP; /* This may be vertical writing. */
        }
        glyphs[n++] = glyph;
    }
    return n;
}

/* Returns whether glyph i and the next are in one run, or GIVE_UP. */
static int touching(const Thresholds *t, const Glyph *glyphs, int i)
{
    Glyph a = glyphs[i];
    Glyph b = glyphs[i + 1];
    float gap = b.box.left - a.box.right;
    float rise = fabsf(b.box.bottom - a.box.bottom);
    if (a.box.left == b.box.left && rise == 0)
        return true;
    if (a.space || gap >= (float)t->run_max_gap * (WIDTH(b) + WIDTH(a)) || gap <= -(float)t->run_max_overlap * WIDTH(a))
        return false;
    rise /= MAX(MAX(HEIGHT(a), HEIGHT(b)), (float)t->min_divisor);
    if (rise <= (float)t->run_level_rise)
        return true;
    if (rise >= (float)t->run_max_rise)
        return false;
    if (a.code > '~' || b.code > '~')
        return GIVE_UP; /* Only Python knows the letters and digits outside ASCII. */
    bool smaller_first = HEIGHT(a) < t->footnote_size * HEIGHT(b);
    if (IS_DIGIT(a.code) && IS_DIGIT(b.code))
        return !(smaller_first || HEIGHT(b) < t->footnote_size * HEIGHT(a));
    return !(smaller_first && a.box.bottom > b.box.bottom && (IS_DIGIT(b.code) || IS_LETTER(b.code)) &&
             (!i || glyphs[i - 1].space || IS_DIGIT(a.code)));
}

static int find_runs(const Thresholds *t, const Lookups *lookups, void *page, const Glyph *glyphs, int count, Run *runs)
{
    int n = 0;
    int first = 0;
    for (int last = 0; last < count; last++) {
        int continues = last + 1 < count ? touching(t, glyphs, last) : false;
        if (continues == GIVE_UP)
            return GIVE_UP;
        if (continues)
            continue;
        bool raised = HEIGHT(glyphs[first]) < (float)t->superscript_size * HEIGHT(glyphs[last]);
        Glyph typical = glyphs[raised ? last : first];
        double x = 0;
        double y = 0;
        Matrix matrix = {0};
        lookups->origin(page, typical.index, &x, &y);
        lookups->matrix(page, typical.index, &matrix);
        double font_size = lookups->size(page, typical.index);
        double a = matrix.a * font_size;
        double size = fabs(a * (matrix.d * font_size)) / MAX(a, t->min_divisor);
        double pitch = (double)(glyphs[last].box.right - glyphs[first].box.left) / (last + 1 - first);
        if (matrix.b || !(a > 0) || !isfinite(x + y + matrix.c) ||
            !(size > t->min_font_size * MIN(pitch, HEIGHT(typical))) ||
            !(size < (float)t->max_font_size * MAX(HEIGHT(typical), WIDTH(typical))))
            return GIVE_UP; /* The text is rotated, or in a Type 3 font with a scale of its own. */
        x = raised ? glyphs[first].box.left : x;
        runs[n] = (Run){x, -y, MAX(glyphs[last].box.right - x, 0), size, first, last + 1, .rank = n};
        n++;
        first = last + 1;
    }
    return n;
}

static int by_baseline(const void *one, const void *other)
{
    const Run *a = one;
    const Run *b = other;
    return a->y < b->y ? -1 : a->y > b->y ? 1 : a->rank - b->rank;
}

static int by_left(const void *one, const void *other)
{
    const Run *a = one;
    const Run *b = other;
    return a->x < b->x ? -1 : a->x > b->x ? 1 : a->rank - b->rank;
}

static int sort_into_rows(const Thresholds *t, Run *runs, int count)
{
    qsort(runs, count, sizeof *runs, by_baseline);
    double tallest = 0;
    int first = 0;
    for (int i = 0; i < count; i++) {
        Run *run = runs + i;
        run->rank = i;
        run->row = first;
        tallest = MAX(tallest, run->size);
        if (i + 1 < count && run[1].y - run->y <= t->same_baseline * MIN(run[1].size, run->size))
            continue;
        if (run->y - runs[first].y > t->same_line * tallest)
            return GIVE_UP; /* The row drifts, and must be split. */
        qsort(runs + first, i + 1 - first, sizeof *runs, by_left);
        first = i + 1;
        tallest = 0;
    }
    return count;
}

/* A sequence of short runs. A bare gap has no drawn space, and `is_split` says that one of those starts a word. */
typedef struct { int runs, glyphs, bare_gaps; bool is_split; } ShortRuns;

static bool may_be_letter_spaced(const Thresholds *t, ShortRuns sequence)
{
    return sequence.is_split && sequence.bare_gaps >= t->letter_spaced_min_gaps &&
           sequence.glyphs - sequence.runs <= t->letter_spaced_max_pairs * sequence.runs;
}

static int group_words(const Thresholds *t, const Glyph *glyphs, const Run *runs, int count,
                       unsigned *text, WordBox *boxes, int *characters)
{
    const double word_gaps[] = {t->word_gap, t->word_gap_at_guessed_space, t->word_gap_at_drawn_space};
    int words = 0;
    ShortRuns sequence = {0};
    double size = 0;
    double baseline = 0;
    for (int i = 0; i < count; i++) {
        const Run *b = runs + i;
        const Run *a = i ? b - 1 : b;
        bool starts_word = true;
        bool letter_spaced = false;
        if (i && a->row == b->row) {
            if (b->x - a->x < MIN(t->duplicate_offset * b->size, t->duplicate_offset_in_widths * b->width) &&
                glyphs[a->first].code == glyphs[b->first].code)
                return GIVE_UP; /* The run may be drawn twice. */
            int space = a->first == b->after ? glyphs[b->after - 1].space
                      : b->first == a->after ? glyphs[a->after - 1].space : NO_SPACE;
            double gap = (b->x - a->x - a->width) / MAX(a->size, b->size);
            gap += space && glyphs[a->after - 1].code == 'f' ? t->f_overhang : 0;
            starts_word = gap > word_gaps[space];
            if (gap < -t->overprint_overlap || (space == DRAWN_SPACE && !starts_word))
                return GIVE_UP; /* The text may be overprinted, or a letter may overhang a space. */
            letter_spaced = MAX(a->after - a->first, b->after - b->first) <= t->letter_spaced_max_glyphs &&
                            gap < t->letter_spaced_max_gap;
            if (letter_spaced && space != DRAWN_SPACE) {
                sequence.bare_gaps++;
                sequence.is_split |= starts_word;
            }
        }
        if (!letter_spaced) {
            if (may_be_letter_spaced(t, sequence))
                return GIVE_UP;
            sequence = (ShortRuns){0};
        }
        sequence.runs++;
        sequence.glyphs += b->after - b->first;
        if (starts_word) {
            if (words)
                *text++ = '\n';
            characters[words] = glyphs[b->first].index;
            boxes[words++] = (WordBox){.left = b->x, .right = b->x + b->width};
            size = b->size;
            baseline = b->y;
        }
        WordBox *box = boxes + words - 1;
        size = MAX(size, b->size);
        box->top = baseline - (1 - t->descent) * size;
        box->right = MAX(box->right, b->x + b->width);
        box->bottom = baseline + t->descent * size;
        for (int k = b->first; k < b->after; k++)
            *text++ = glyphs[k].code;
    }
    *text = 0;
    return may_be_letter_spaced(t, sequence) ? GIVE_UP : words;
}

/* Returns the number of words, or GIVE_UP. For `count` characters, `text` needs room for 2 * count + 1 code points,
 * and `boxes` and `characters` for `count` items. */
int simple_page_words(const Thresholds *t, const Lookups *lookups, void *page, int count, const Box *visible,
                      unsigned *text, WordBox *boxes, int *characters)
{
    Glyph *glyphs = malloc((size_t)count * sizeof *glyphs);
    Run *runs = malloc((size_t)count * sizeof *runs);
    int n = glyphs && runs ? read_glyphs(t, lookups, page, count, *visible, glyphs) : GIVE_UP;
    if (n > 0)
        n = find_runs(t, lookups, page, glyphs, n, runs);
    if (n > 0)
        n = sort_into_rows(t, runs, n);
    if (n > 0)
        n = group_words(t, glyphs, runs, n, text, boxes, characters);
    free(glyphs);
    free(runs);
    return n;
}
