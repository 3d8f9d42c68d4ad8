/* A faster copy of analysis.py and text.py. On arrays as short as a page's, NumPy's calls cost more than its work.
 *
 * lines.py, spans.py and columns.py define and explain the rules. Add no rule here that they do not have. */

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "../thresholds.h"

#define HEIGHT(word) ((word).bottom - (word).top)

enum { LEFT, RIGHT, CENTER, ALIGNMENTS };

/* Whatever is sorted begins with a Key. Its rank breaks ties, which makes the sort stable. */
typedef struct { double value; long rank; } Key;
typedef struct {
    Key key;
    double left, top, right, bottom;
    const unsigned *text;
    int index, length, starts_line, starts_span;
} Word;
typedef struct { double y, size; int first, highest, lowest; } Row;
typedef struct {
    double edges[ALIGNMENTS];
    long length, lead, start;
    int first, starts_line, clusters[ALIGNMENTS];
} Span;
typedef struct { double sum; int votes, members; } Cluster;
/* This is what Python gets for each span. */
typedef struct { intptr_t column, alignment, indent, line_feeds; } Placement;

static int by_key(const void *one, const void *other)
{
    const Key *a = one;
    const Key *b = other;
    return a->value < b->value ? -1 : a->value > b->value ? 1 : a->rank < b->rank ? -1 : 1;
}

static int line_end(const Word *words, int count, int first)
{
    while (++first < count && !words[first].starts_line) {}
    return first;
}

/* Each word's key is its baseline. */
static void find_rows(const Thresholds *t, Word *words, int count)
{
    qsort(words, count, sizeof *words, by_key);
    for (int i = 0; i < count; i++)
        words[i].starts_line = !i || words[i].key.value - words[i - 1].key.value >
                                         t->same_baseline * MIN(HEIGHT(words[i]), HEIGHT(words[i - 1]));
    for (int first = 0; first < count;) {
        int end = line_end(words, count, first);
        int split = first + 1;
        double high = words[first].key.value;
        double low = words[end - 1].key.value;
        double tallest = HEIGHT(words[first]);
        double best = 0;
        for (int i = first + 1; i < end; i++) {
            double y = words[i].key.value;
            double previous = words[i - 1].key.value;
            double score = (y - previous) * MIN(y - high, low - previous);
            tallest = MAX(tallest, HEIGHT(words[i]));
            if (score > best) {
                best = score;
                split = i;
            }
        }
        if (low - high > t->same_line * tallest)
            words[split].starts_line = 1;
        else
            first = end;
    }
}

static bool overlap(const Word *upper, const Word *lower, const Word *end, double allowance)
{
    for (const Word *b = lower; b < end; b++) {
        int open = 0;
        for (const Word *a = upper; a < lower; a++)
            open += (a->left < b->right - allowance) - (a->right - allowance <= b->left);
        if (open > 0)
            return true;
    }
    return false;
}

/* Returns the greatest distance at which this row and the next can be one line. */
static double max_step(const Thresholds *t, const Row *row)
{
    return MIN(t->same_line * MAX(row[0].size, row[1].size), t->same_line_of_shorter * MIN(row[0].size, row[1].size));
}

static void join_rows(const Thresholds *t, Word *words, int count, Row *rows, Key *close)
{
    int n = 0;
    int pairs = 0;
    for (int first = 0, end; first < count; first = end, n++) {
        double y = 0;
        double size = 0;
        end = line_end(words, count, first);
        for (int i = first; i < end; i++) {
            y += words[i].key.value;
            size += HEIGHT(words[i]);
        }
        rows[n] = (Row){y / (end - first), size / (end - first), first, n, n};
        if (n && rows[n].y - rows[n - 1].y < max_step(t, rows + n - 1))
            close[pairs++] = (Key){rows[n].y - rows[n - 1].y, n - 1};
    }
    rows[n].first = count;
    qsort(close, pairs, sizeof *close, by_key);
    for (int i = 0; i < pairs; i++) {
        Row *row = rows + close[i].rank;
        int above = row[0].highest;
        int below = row[1].lowest;
        if (rows[below].y - rows[above].y > t->line_max_spread * max_step(t, row) ||
            overlap(words + rows[above].first, words + row[1].first, words + rows[below + 1].first,
                    t->line_max_overlap * row->size))
            continue;
        words[row[1].first].starts_line = 0;
        rows[above].lowest = below;
        rows[below].highest = above;
    }
}

static void sort_within_lines(Word *words, int count)
{
    for (int first = 0, end; first < count; first = end) {
        end = line_end(words, count, first);
        words[first].starts_line = 0;
        for (int i = first; i < end; i++)
            words[i].key = (Key){words[i].left, i};
        qsort(words + first, end - first, sizeof *words, by_key);
        words[first].starts_line = 1;
    }
}

static void find_spans(const Thresholds *t, Word *words, int count)
{
    double last_gap = 0;
    int run = 0;        /* The word at which the current run of even gaps began, or 0 outside such a run. */
    int lower_case = 0; /* The number of lower-case words in that run. */
    words[0].starts_span = 1;
    for (int i = 1; i < count; i++) {
        Word *a = words + i - 1;
        Word *b = words + i;
        double size = MAX(HEIGHT(*a), HEIGHT(*b));
        double gap = (b->left - a->right) / size;
        double pitch = MIN((a->right - a->left) / a->length, (b->right - b->left) / b->length) / size;
        bool between_digits = IS_DIGIT(a->text[a->length - 1]) && IS_DIGIT(b->text[0]);
        double font_space = t->max_space_in_pitches * MIN(pitch, t->max_pitch);
        bool wide = gap > (between_digits ? t->max_space_in_number : MAX(t->max_space, font_space));
        bool monospaced = fabs(gap - pitch) < t->monospace_tolerance && pitch > t->min_monospace_pitch;
        b->starts_span = b->starts_line || (wide && !(monospaced && gap < t->max_monospace_space));
        if (b->starts_line || gap >= t->max_justified_space || between_digits) {
            run = 0;
            continue;
        }
        if (!run || fabs(gap - last_gap) >= t->justified_tolerance) {
            run = i;
            lower_case = 0;
        }
        last_gap = gap;
        lower_case += b->text[0] >= 'a' && b->length >= t->justified_min_word_length;
        while (lower_case >= t->justified_min_words && run <= i)
            words[run++].starts_span = 0;
    }
}

/* Returns the number of spans. */
static int measure_spans(const Word *words, int count, Span *spans)
{
    int n = 0;
    for (int i = 0; i < count; i++) {
        if (words[i].starts_span)
            spans[n++] = (Span){{words[i].left}, .length = -1, .first = i, .starts_line = words[i].starts_line};
        spans[n - 1].edges[RIGHT] = words[i].right;
        spans[n - 1].length += words[i].length + 1;
    }
    return n;
}

static void cluster_edges(const Thresholds *t, Span *spans, int count, Key *keys, Cluster *clusters)
{
    double margin = INFINITY;
    double end = -INFINITY;
    double width = 0;
    double length = 0;
    for (Span *span = spans; span < spans + count; span++) {
        margin = MIN(margin, span->edges[LEFT]);
        end = MAX(end, span->edges[RIGHT]);
        width += span->edges[RIGHT] - span->edges[LEFT];
        length += span->length;
        span->edges[CENTER] = (span->edges[LEFT] + span->edges[RIGHT]) / 2;
    }
    double character_width = MAX(width / length, (end - margin) / t->max_line_length);
    int cluster = -1;
    for (int edge = LEFT; edge < ALIGNMENTS; edge++) {
        for (int i = 0; i < count; i++) {
            spans[i].edges[edge] = (spans[i].edges[edge] - margin) / character_width;
            keys[i] = (Key){spans[i].edges[edge], i};
        }
        qsort(keys, count, sizeof *keys, by_key);
        for (int i = 0; i < count; i++) {
            cluster += !i || keys[i].value - keys[i - 1].value > t->alignment_tolerance;
            spans[keys[i].rank].clusters[edge] = cluster;
            clusters[cluster].votes++;
        }
    }
}

static void align(const Thresholds *t, Span *spans, int count, Cluster *clusters, Placement *out)
{
    for (int i = 0; i < count; i++) {
        Span *span = spans + i;
        int best = LEFT;
        for (int edge = RIGHT; edge < ALIGNMENTS && span->length <= t->max_cell_length; edge++)
            if (clusters[span->clusters[edge]].votes > clusters[span->clusters[best]].votes)
                best = edge;
        out[i] = (Placement){.column = span->clusters[best], .alignment = best};
        span->lead = best == LEFT ? 0 : best == RIGHT ? span->length : span->length / 2;
        clusters[out[i].column].sum += span->edges[best];
        clusters[out[i].column].members++;
    }
}

static void place(const Thresholds *t, Span *spans, int count, Key *keys, const Cluster *clusters, Placement *out)
{
    /* A rank holds the column and the span, so the spans of one column come together. */
    for (int i = 0; i < count; i++)
        keys[i] = (Key){clusters[out[i].column].sum / clusters[out[i].column].members, out[i].column * count + i};
    qsort(keys, count, sizeof *keys, by_key);
    double shift = 0;
    for (int first = 0, end; first < count; first = end) {
        double anchor = keys[first].value;
        long position = MAX(anchor, shift + t->crowded_scale * anchor) + t->column_rounding;
        end = first + clusters[keys[first].rank / count].members;
        for (int k = first; k < end; k++) {
            const Span *span = spans + keys[k].rank % count;
            long needed = span->lead + (span->starts_line ? 0 : span[-1].start + span[-1].length + t->min_cell_gap);
            if (needed > position && !span->starts_line)
                shift = MAX(shift, needed - t->crowded_scale * anchor);
            position = MAX(position, needed);
        }
        for (int k = first; k < end; k++)
            spans[keys[k].rank % count].start = position - spans[keys[k].rank % count].lead;
    }
    long margin = spans[0].start;
    for (int i = 0; i < count; i++)
        margin = spans[i].starts_line ? MIN(margin, spans[i].start) : margin;
    for (int i = 0; i < count; i++)
        out[i].indent = spans[i].starts_line
                            ? spans[i].start - margin
                            : MAX(spans[i].start - spans[i - 1].start - spans[i - 1].length, t->min_cell_gap);
}

static void count_line_feeds(const Thresholds *t, const Word *words, int count, const Span *spans, int span_count,
                             Placement *out)
{
    double last_top = 0;
    double last_bottom = 0;
    for (int i = 0; i < span_count; i++) {
        if (!spans[i].starts_line)
            continue;
        double top = INFINITY;
        double bottom = -INFINITY;
        for (int k = spans[i].first, end = line_end(words, count, k); k < end; k++) {
            top = MIN(top, words[k].top);
            bottom = MAX(bottom, words[k].bottom);
        }
        if (i) {
            double gap = (top - last_bottom) / MIN(bottom - top, last_bottom - last_top);
            double blank_lines = gap / t->blank_line_height + t->blank_line_rounding;
            out[i].line_feeds = MIN(MAX(blank_lines, 0), t->max_blank_lines) + 1;
        }
        last_top = top;
        last_bottom = bottom;
    }
}

/* Returns false if a word is empty. */
static bool read_words(const Thresholds *t, const unsigned *text, const double *left, int count, Word *words)
{
    const double *top = left + count;
    const double *right = top + count;
    const double *bottom = right + count;
    for (int i = 0; i < count; text += words[i++].length + 1) {
        double baseline = floor(bottom[i] - t->descent * (bottom[i] - top[i]));
        words[i] = (Word){{baseline, i}, left[i], top[i], right[i], bottom[i], text, .index = i};
        while (text[words[i].length] != '\n')
            words[i].length++;
        if (!words[i].length)
            return false;
    }
    return true;
}

/* `text` has a line feed after each of `count` words, and `boxes` are on the grid. `starts` receives a row of line
 * starts and a row of span starts. Returns the number of spans, or 0 for an empty word or a lack of memory. */
int analyze(const Thresholds *t, const unsigned *text, const double *boxes, int count,
            intptr_t *order, bool *starts, Placement *out)
{
    Word *words = malloc(count * sizeof *words);
    Row *rows = malloc((count + 1) * sizeof *rows);
    Span *spans = malloc(count * sizeof *spans);
    Key *keys = malloc(count * sizeof *keys);
    Cluster *clusters = calloc(count, ALIGNMENTS * sizeof *clusters);
    int span_count = 0;
    if (words && rows && spans && keys && clusters && read_words(t, text, boxes, count, words)) {
        find_rows(t, words, count);
        join_rows(t, words, count, rows, keys);
        sort_within_lines(words, count);
        find_spans(t, words, count);
        span_count = measure_spans(words, count, spans);
        cluster_edges(t, spans, span_count, keys, clusters);
        align(t, spans, span_count, clusters, out);
        place(t, spans, span_count, keys, clusters, out);
        count_line_feeds(t, words, count, spans, span_count, out);
        for (int i = 0; i < count; i++) {
            order[i] = words[i].index;
            starts[i] = words[i].starts_line;
            starts[count + i] = words[i].starts_span;
        }
    }
    free(words);
    free(rows);
    free(spans);
    free(keys);
    free(clusters);
    return span_count;
}

static unsigned *repeat(unsigned *out, unsigned code, intptr_t times)
{
    while (times-- > 0)
        *out++ = code;
    return out;
}

/* Writes `count` of the `total` words in `text`, as an analysis orders them, and returns the length that it wrote.
 * `offsets` is scratch space for `total` numbers. */
int write_text(const unsigned *text, int total, int count, const intptr_t *order, const bool *span_starts,
               const intptr_t *indents, const intptr_t *line_feeds, intptr_t *offsets, unsigned *out)
{
    intptr_t offset = 0;
    for (int i = 0; i < total; i++) {
        offsets[i] = offset;
        while (text[offset++] != '\n') {}
    }
    unsigned *end = out;
    for (int i = 0; i < count; i++) {
        end = repeat(end, '\n', span_starts[i] ? *line_feeds++ : 0);
        end = repeat(end, ' ', span_starts[i] ? *indents++ : 1);
        for (const unsigned *code = text + offsets[order[i]]; *code != '\n'; code++)
            *end++ = *code;
    }
    *end++ = '\n';
    return end - out;
}
