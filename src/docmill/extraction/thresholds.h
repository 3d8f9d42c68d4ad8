/* The thresholds that Python passes in. thresholds.py has their values and their reasons, in the same order. */

typedef struct {
    double min_overlap, max_clipped, min_shape_side, min_stroke_width, max_text_width, max_level, min_contrast,
        min_alpha, rectangle_segments, max_rounded_segments, min_clip_share;
    double max_glyph_size, min_ink_side, overstrike_offset, run_max_gap, run_max_overlap, run_level_rise, run_max_rise,
        footnote_size, superscript_size, min_font_size, max_font_size, min_divisor;
    double word_gap, word_gap_at_guessed_space, word_gap_at_drawn_space, f_overhang, overprint_overlap,
        duplicate_offset, duplicate_offset_in_widths, letter_spaced_max_glyphs, letter_spaced_max_gap,
        letter_spaced_min_gaps, letter_spaced_max_pairs;
    double descent, same_baseline, same_line, same_line_of_shorter, line_max_spread, line_max_overlap;
    double max_space, max_space_in_number, max_space_in_pitches, max_pitch, monospace_tolerance, min_monospace_pitch,
        max_monospace_space, max_justified_space, justified_tolerance, justified_min_words, justified_min_word_length;
    double max_line_length, alignment_tolerance, max_cell_length, min_cell_gap, crowded_scale, column_rounding,
        blank_line_height, blank_line_rounding, max_blank_lines;
} Thresholds;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define IS_DIGIT(code) ((code) >= '0' && (code) <= '9')
