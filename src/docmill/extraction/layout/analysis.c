/* columns.typeset for left-to-right text, compiled: on arrays as short as a page's, NumPy's calls cost more than its work.
 *
 * lines.py, phrases.py and columns.py explain the rules and the figures. The tests hold this to the same text. */

#include <math.h>
#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define HEIGHT(w) ((w).bottom - (w).top)
#define IS_DIGIT(c) ((c) - '0' < 10u)

/* Whatever is sorted begins with this, which makes the sort stable. */
typedef struct { double value; long rank; } Key;
typedef struct { Key key; double left, top, right, bottom; const unsigned *text; int length, new_line, new_phrase; } Word;
typedef struct { double y, size; int first, highest, lowest; } Row;
typedef struct { double edges[3]; long length, lead, start; int first, new_line, clusters[3], column; } Phrase;
typedef struct { double sum; int votes, members; } Cluster;

static int by_key(const void *one, const void *other)
{
    const Key *a = one, *b = other;
    return a->value < b->value ? -1 : a->value > b->value ? 1 : a->rank < b->rank ? -1 : 1;
}

static int line_end(const Word *w, int count, int first)
{
    while (++first < count && !w[first].new_line) {}
    return first;
}

static void level_rows(Word *w, int count)
{
    qsort(w, count, sizeof *w, by_key); /* by baseline */
    for (int i = 0; i < count; i++)
        w[i].new_line = !i || w[i].key.value - w[i - 1].key.value > 0.17 * MIN(HEIGHT(w[i]), HEIGHT(w[i - 1]));
    for (int first = 0; first < count;) {
        int end = line_end(w, count, first), cut = first + 1;
        double high = w[first].key.value, low = w[end - 1].key.value, tallest = HEIGHT(w[first]), best = 0;
        for (int i = first + 1; i < end; i++) {
            double y = w[i].key.value, before = w[i - 1].key.value, merit = (y - before) * MIN(y - high, low - before);
            tallest = MAX(tallest, HEIGHT(w[i]));
            if (merit > best)
                best = merit, cut = i;
        }
        if (low - high > 0.52 * tallest)
            w[cut].new_line = 1;
        else
            first = end;
    }
}

static int collide(const Word *upper, const Word *lower, const Word *end, double touch)
{
    for (const Word *b = lower; b < end; b++) {
        int open = 0;
        for (const Word *a = upper; a < lower; a++)
            open += (a->left < b->right - touch) - (a->right - touch <= b->left);
        if (open > 0)
            return 1;
    }
    return 0;
}

static double reach(const Row *r)
{
    return MIN(0.52 * MAX(r[0].size, r[1].size), 0.91 * MIN(r[0].size, r[1].size));
}

static void find_lines(Word *w, int count, Row *rows, Key *close)
{
    level_rows(w, count);
    int n = 0, pairs = 0;
    for (int first = 0, end; first < count; first = end, n++) {
        double y = 0, size = 0;
        end = line_end(w, count, first);
        for (int i = first; i < end; i++)
            y += w[i].key.value, size += HEIGHT(w[i]);
        rows[n] = (Row){y / (end - first), size / (end - first), first, n, n};
        if (n && rows[n].y - rows[n - 1].y < reach(rows + n - 1))
            close[pairs++] = (Key){rows[n].y - rows[n - 1].y, n - 1};
    }
    rows[n].first = count;
    qsort(close, pairs, sizeof *close, by_key);
    for (int i = 0; i < pairs; i++) {
        Row *r = rows + close[i].rank;
        int above = r[0].highest, below = r[1].lowest;
        if (rows[below].y - rows[above].y > 1.3 * reach(r) ||
            collide(w + rows[above].first, w + r[1].first, w + rows[below + 1].first, 0.15 * r->size))
            continue;
        w[r[1].first].new_line = 0;
        rows[above].lowest = below, rows[below].highest = above;
    }
    for (int first = 0, end; first < count; first = end) {
        end = line_end(w, count, first);
        for (int i = first; i < end; i++)
            w[i].key = (Key){w[i].left, i}, w[i].new_line = 0;
        qsort(w + first, end - first, sizeof *w, by_key);
        w[first].new_line = 1;
    }
}

static void find_phrases(Word *w, int count)
{
    double last_gap = 0;
    int run = 0, small = 0; /* where the evenly stretched spaces began, if these are such; the small words after them */
    w[0].new_phrase = 1;
    for (int i = 1; i < count; i++) {
        Word *a = w + i - 1, *b = w + i;
        double size = MAX(HEIGHT(*a), HEIGHT(*b)), gap = (b->left - a->right) / size;
        double pitch = MIN((a->right - a->left) / a->length, (b->right - b->left) / b->length) / size;
        int numbers = IS_DIGIT(a->text[a->length - 1]) && IS_DIGIT(b->text[0]);
        int typewritten = fabs(gap - pitch) < 0.021 && pitch > 0.47 && gap < 0.71;
        b->new_phrase = b->new_line || (gap > (numbers ? 0.41 : MAX(0.53, 1.27 * MIN(pitch, 0.7))) && !typewritten);
        if (b->new_line || !(gap < 1.6) || numbers) {
            run = 0;
            continue;
        }
        if (!run || !(fabs(gap - last_gap) < 0.09))
            run = i, small = 0;
        last_gap = gap, small += b->text[0] >= 'a' && b->length > 1;
        while (small >= 2 && run <= i)
            w[run++].new_phrase = 0;
    }
}

/* Returns their number. The one after the last marks the end of the words. */
static int gather_phrases(const Word *w, int count, Phrase *p)
{
    int n = 0;
    for (int i = 0; i < count; i++) {
        if (w[i].new_phrase)
            p[n++] = (Phrase){.edges = {w[i].left}, .length = -1, .first = i, .new_line = w[i].new_line};
        p[n - 1].edges[1] = w[i].right, p[n - 1].length += w[i].length + 1;
    }
    p[n].first = count;
    return n;
}

static void find_columns(Phrase *p, int count, Key *keys, Cluster *clusters)
{
    double margin = INFINITY, end = -INFINITY, width = 0, length = 0;
    for (int i = 0; i < count; i++) {
        margin = MIN(margin, p[i].edges[0]), end = MAX(end, p[i].edges[1]);
        width += p[i].edges[1] - p[i].edges[0], length += p[i].length;
    }
    double unit = MAX(width / length, (end - margin) / 1000);
    for (int i = 0; i < count; i++) {
        p[i].edges[2] = (p[i].edges[0] + p[i].edges[1]) / 2;
        for (int kind = 0; kind < 3; kind++) {
            p[i].edges[kind] = (p[i].edges[kind] - margin) / unit;
            keys[kind * count + i] = (Key){p[i].edges[kind] + 4000 * kind, kind * count + i};
        }
    }
    qsort(keys, 3 * count, sizeof *keys, by_key);
    for (int i = 0, cluster = 0; i < 3 * count; i++) {
        cluster += i && keys[i].value - keys[i - 1].value > 0.23;
        p[keys[i].rank % count].clusters[keys[i].rank / count] = cluster, clusters[cluster].votes++;
    }
    for (int i = 0; i < count; i++) {
        int best = 0;
        for (int kind = 1; kind < 3 && p[i].length <= 24; kind++)
            if (clusters[p[i].clusters[kind]].votes > clusters[p[i].clusters[best]].votes)
                best = kind;
        p[i].column = p[i].clusters[best], p[i].lead = best ? p[i].length / best : 0;
        clusters[p[i].column].sum += p[i].edges[best], clusters[p[i].column].members++;
    }
}

static void place_columns(Phrase *p, int count, Key *keys, const Cluster *clusters)
{
    for (int i = 0; i < count; i++)
        keys[i] = (Key){clusters[p[i].column].sum / clusters[p[i].column].members, (long)p[i].column * count + i};
    qsort(keys, count, sizeof *keys, by_key);
    double shift = 0;
    for (int first = 0, end; first < count; first = end) {
        double x = keys[first].value;
        long place = MAX(x, shift + 0.6 * x) + 0.503;
        end = first + clusters[keys[first].rank / count].members;
        for (int k = first; k < end; k++) {
            const Phrase *b = p + keys[k].rank % count;
            long needed = b->new_line ? b->lead : b[-1].start + b[-1].length + 2 + b->lead;
            if (needed > place && !b->new_line)
                shift = MAX(shift, needed - 0.6 * x);
            place = MAX(place, needed);
        }
        for (int k = first; k < end; k++)
            p[keys[k].rank % count].start = place - p[keys[k].rank % count].lead;
    }
}

static long spell(const Word *w, int count, const Phrase *p, int phrases, unsigned *out, long room)
{
#define PUT(code, times) for (long k = 0, end = (times); k < end; k++, n++) if (n < room) out[n] = (code)
    long n = 0, margin = p[0].start;
    for (int i = 0; i < phrases; i++)
        margin = p[i].new_line ? MIN(margin, p[i].start) : margin;
    double last_top = 0, last_bottom = 0;
    for (int i = 0; i < phrases; i++) {
        if (p[i].new_line) {
            double top = INFINITY, bottom = -INFINITY;
            for (int j = p[i].first, end = line_end(w, count, j); j < end; j++)
                top = MIN(top, w[j].top), bottom = MAX(bottom, w[j].bottom);
            double blank = (top - last_bottom) / MIN(bottom - top, last_bottom - last_top) / 1.83 + 0.38;
            PUT('\n', i ? MIN(MAX(blank, 0), 2) + 1 : 0);
            last_top = top, last_bottom = bottom;
        }
        PUT(' ', p[i].new_line ? p[i].start - margin : MAX(p[i].start - p[i - 1].start - p[i - 1].length, 2));
        for (int j = p[i].first; j < p[i + 1].first; j++) {
            PUT(' ', j > p[i].first);
            PUT(w[j].text[k], w[j].length);
        }
    }
    PUT('\n', 1);
    return n;
}

static int read_words(const unsigned *text, const double *boxes, int count, Word *w)
{
    for (int i = 0; i < count; text += w[i++].length + 1) {
        w[i] = (Word){{0, i}, boxes[i], boxes[count + i], boxes[2 * count + i], boxes[3 * count + i], text, 0, 0, 0};
        w[i].key.value = floor(w[i].bottom - 0.2 * HEIGHT(w[i]));
        while (text[w[i].length] != '\n')
            w[i].length++;
        if (!w[i].length || !(w[i].left >= 0 && w[i].top >= 0 && w[i].right > w[i].left && w[i].bottom > w[i].top &&
                              w[i].right + w[i].bottom < 1e12))
            return 0;
    }
    return !*text;
}

/* `text` has a line feed after each of `count` words, and then a 0. Returns the length of the result, of which `room`
 * code points are written; or 0 for boxes that are not on the grid, or with no memory. */
long typeset(const unsigned *text, const double *boxes, int count, unsigned *out, long room)
{
    Word *words = malloc(count * sizeof *words);
    Row *rows = malloc((count + 1) * sizeof *rows);
    Phrase *phrases = malloc((count + 1) * sizeof *phrases);
    Key *keys = malloc(3 * sizeof *keys * count);
    Cluster *clusters = calloc(3 * (size_t)count, sizeof *clusters);
    long length = 0;
    if (words && rows && phrases && keys && clusters && read_words(text, boxes, count, words)) {
        find_lines(words, count, rows, keys);
        find_phrases(words, count);
        int n = gather_phrases(words, count, phrases);
        find_columns(phrases, n, keys, clusters);
        place_columns(phrases, n, keys, clusters);
        length = spell(words, count, phrases, n, out, room);
    }
    free(words), free(rows), free(phrases), free(keys), free(clusters);
    return length;
}
