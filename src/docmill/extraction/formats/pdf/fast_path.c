/* The words of a plain page, in one pass: level, left-to-right text with nothing to mend.
 *
 * This is a shortcut through pieces.py and textlayer.py, which explain the rules and the figures. It gives up on any
 * page that needs more, and the tests hold it to the same words and boxes as they give. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLANK = 1, UNSEEN = 2, MEANINGLESS = 4, MARK = 8, RIGHT_TO_LEFT = 16 };
enum { GUESSED = 1, PRINTED = 2, NOT_PLAIN = -1 };

typedef struct { float left, top, right, bottom; } Box;
typedef struct { Box box; unsigned code; int index, space; } Glyph;
typedef struct { double x, y, width, size; int first, after, row, rank; } Piece;
typedef struct {
    unsigned (*unicode)(void *, int);
    int (*box)(void *, int, Box *);
    int (*origin)(void *, int, double *, double *);
    int (*matrix)(void *, int, float *);
    double (*size)(void *, int);
    const unsigned char *kinds;
} Calls;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define WIDTH(g) ((g).box.right - (g).box.left)
#define HEIGHT(g) ((g).box.top - (g).box.bottom)
#define IS_DIGIT(c) ((c) - '0' < 10u)

static int read_glyphs(const Calls *pdfium, void *page, int count, Box seen, Glyph *glyphs)
{
    int n = 0;
    for (int i = 0; i < count; i++) {
        Glyph g = {.code = pdfium->unicode(page, i), .index = i};
        pdfium->box(page, i, &g.box);
        int kind = pdfium->kinds[MIN(g.code, 0xFFFF)];
        if (kind == BLANK && n) {
            int space = g.box.top > g.box.bottom ? PRINTED : g.code == ' ' ? GUESSED : 0;
            glyphs[n - 1].space = MAX(glyphs[n - 1].space, space);
        }
        if (kind == BLANK || kind == UNSEEN || g.code >= 0x110000 || !(g.box.right > seen.left &&
            g.box.top > seen.bottom && g.box.left < seen.right && g.box.bottom < seen.top))
            continue;
        if (kind == MARK || kind == RIGHT_TO_LEFT || (kind == MEANINGLESS && g.code < ' '))
            return NOT_PLAIN;
        if (n && glyphs[n - 1].code == g.code) {
            Glyph last = glyphs[n - 1];
            float across = fabsf(last.box.left - g.box.left), up = fabsf(last.box.top - g.box.top);
            if ((across || up) && across < 0.3f * fabsf(WIDTH(last)) && up < 0.3f * fabsf(HEIGHT(last)))
                return NOT_PLAIN; /* fake bold */
        }
        glyphs[n++] = g;
    }
    return n;
}

/* Whether glyph i and the next are one piece, or NOT_PLAIN. */
static int touching(const Glyph *glyphs, int i)
{
    Glyph a = glyphs[i], b = glyphs[i + 1];
    float gap = b.box.left - a.box.right, rise = fabsf(b.box.bottom - a.box.bottom);
    if (a.box.left == b.box.left && rise == 0)
        return 1;
    if (a.space || !(gap < 0.06f * (WIDTH(b) + WIDTH(a)) && gap > -0.6f * WIDTH(a)))
        return 0;
    rise /= MAX(MAX(HEIGHT(a), HEIGHT(b)), 1e-6f);
    if (!(rise > 0.2f) || rise >= 0.55f)
        return !(rise > 0.2f);
    if (a.code > '~' || b.code > '~')
        return NOT_PLAIN;
    int smaller_first = HEIGHT(a) < 0.85 * HEIGHT(b);
    if (IS_DIGIT(a.code) && IS_DIGIT(b.code))
        return !(smaller_first || HEIGHT(b) < 0.85 * HEIGHT(a));
    return !(smaller_first && a.box.bottom > b.box.bottom && (IS_DIGIT(b.code) || (b.code | 32) - 'a' < 26u) &&
             (!i || glyphs[i - 1].space || IS_DIGIT(a.code)));
}

static int find_pieces(const Calls *pdfium, void *page, const Glyph *glyphs, int count, Piece *pieces)
{
    int n = 0;
    for (int first = 0, last = 0; last < count; last++) {
        int goes_on = last + 1 < count ? touching(glyphs, last) : 0;
        if (goes_on == NOT_PLAIN)
            return NOT_PLAIN;
        if (goes_on)
            continue;
        int raised = HEIGHT(glyphs[first]) < 0.8f * HEIGHT(glyphs[last]);
        Glyph typical = glyphs[raised ? last : first];
        double x = 0, y = 0, font_size = pdfium->size(page, typical.index);
        float m[6] = {0};
        pdfium->origin(page, typical.index, &x, &y);
        pdfium->matrix(page, typical.index, m);
        double a = m[0] * font_size, size = fabs(a * (m[3] * font_size)) / MAX(a, 1e-9);
        double letter = (double)(glyphs[last].box.right - glyphs[first].box.left) / (last + 1 - first);
        if (m[1] || !(a > 0) || !(size > 0.4 * MIN(letter, HEIGHT(typical))) ||
            !(size < 12 * MAX(HEIGHT(typical), WIDTH(typical))))
            return NOT_PLAIN; /* turned, or a Type 3 font with a scale of its own */
        x = raised ? glyphs[first].box.left : x;
        pieces[n] = (Piece){x, -y, MAX(glyphs[last].box.right - x, 0), size, first, last + 1, 0, n};
        n++, first = last + 1;
    }
    return n;
}

static int by_baseline(const void *one, const void *other)
{
    const Piece *a = one, *b = other;
    return a->y < b->y ? -1 : a->y > b->y ? 1 : a->rank - b->rank;
}

static int by_left(const void *one, const void *other)
{
    const Piece *a = one, *b = other;
    return a->x < b->x ? -1 : a->x > b->x ? 1 : a->rank - b->rank;
}

static int sort_into_rows(Piece *pieces, int count)
{
    qsort(pieces, count, sizeof *pieces, by_baseline);
    double tallest = 0;
    for (int first = 0, i = 0; i < count; i++) {
        Piece *p = pieces + i;
        p->rank = i, p->row = first, tallest = MAX(tallest, p->size);
        if (i + 1 < count && !(p[1].y - p->y > 0.17 * MIN(p[1].size, p->size)))
            continue;
        if (p->y - pieces[first].y > 0.52 * tallest)
            return NOT_PLAIN; /* drifting */
        qsort(pieces + first, i + 1 - first, sizeof *pieces, by_left);
        first = i + 1, tallest = 0;
    }
    return count;
}

static int spell(const Glyph *glyphs, const Piece *pieces, int count, unsigned *text, double *boxes, int *characters)
{
    static const double word_gap[] = {0.115, 0.09, 0.02};
    int words = 0, unprinted = 0, parted = 0; /* the last two, of the gaps in a run of short pieces */
    for (int i = 0; i < count; i++) {
        const Piece *b = pieces + i, *a = b - (i > 0);
        int starts = 1, spaced = 0;
        if (i && a->row == b->row) {
            if (b->x - a->x < MIN(0.15 * b->size, 0.45 * b->width) && glyphs[a->first].code == glyphs[b->first].code)
                return NOT_PLAIN; /* printed again */
            int space = a->first == b->after ? glyphs[b->after - 1].space
                      : b->first == a->after ? glyphs[a->after - 1].space : 0;
            double gap = (b->x - a->x - a->width) / MAX(a->size, b->size);
            gap += space && glyphs[a->after - 1].code == 'f' ? 0.1 : 0;
            starts = gap > word_gap[space] || gap < -0.4;
            spaced = a->after - a->first <= 2 && b->after - b->first <= 2 && gap < 1.1;
            if (spaced && space != PRINTED)
                unprinted++, parted |= starts;
        }
        if (!spaced)
            unprinted = parted = 0;
        if (unprinted >= 2 && parted)
            return NOT_PLAIN; /* perhaps letter-spaced */
        if (starts) {
            if (words)
                *text++ = '\n';
            characters[words] = glyphs[b->first].index;
            memcpy(boxes + 4 * words++, (double[]){b->x, b->size, b->x + b->width, b->y}, 4 * sizeof *boxes);
        }
        double *box = boxes + 4 * (words - 1); /* for now: left, size, right, baseline */
        box[1] = MAX(box[1], b->size), box[2] = MAX(box[2], b->x + b->width);
        for (int k = b->first; k < b->after; k++)
            *text++ = glyphs[k].code;
    }
    *text = 0;
    for (double *box = boxes; box < boxes + 4 * words; box += 4) {
        double size = box[1], baseline = box[3];
        box[1] = baseline - 0.8 * size, box[3] = baseline + 0.2 * size;
    }
    return words;
}

/* Returns the number of words, or NOT_PLAIN. For `count` characters, `text` needs room for 2 * count + 1 code points,
 * `boxes` for 4 * count sides, and `characters` for count indices. */
int plain_words(const Calls *pdfium, void *page, int count, const Box *seen,
                unsigned *text, double *boxes, int *characters)
{
    Glyph *glyphs = malloc((size_t)count * sizeof *glyphs);
    Piece *pieces = malloc((size_t)count * sizeof *pieces);
    int n = glyphs && pieces ? read_glyphs(pdfium, page, count, *seen, glyphs) : NOT_PLAIN;
    if (n > 0)
        n = find_pieces(pdfium, page, glyphs, n, pieces);
    if (n > 0)
        n = sort_into_rows(pieces, n);
    if (n > 0)
        n = spell(glyphs, pieces, n, text, boxes, characters);
    free(glyphs);
    free(pieces);
    return n;
}
