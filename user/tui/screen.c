/* Draws with ncurses. */
#define NCURSES_WIDECHAR 1
#include "user/tui/screen.h"

#include <locale.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "user/base/memory.h"
#include "user/base/utf8.h"

#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE_DELAY_MS 25
#define DELETE 127
#define WINDOW_MARGIN 2
#define USUAL_COLUMNS 80

/* Ctrl-C becomes a key, so that it leaves as q does, with the messages. Ctrl-Z stays a signal. */
static void disarm_interrupt(void)
{
	struct termios modes;

	if (tcgetattr(STDIN_FILENO, &modes))
		return;
	modes.c_cc[VINTR] = _POSIX_VDISABLE;
	tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	def_prog_mode();
}

bool screen_open(void)
{
	const char *no_color = getenv("NO_COLOR");

	setlocale(LC_CTYPE, "");
	if (!newterm(NULL, stdout, stdin))
		return false;
	cbreak();
	noecho();
	disarm_interrupt();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	if (!(no_color && *no_color) && start_color() == OK && use_default_colors() == OK)
		for (short color = COLOR_RED; color <= COLOR_CYAN; color++)
			init_pair(color, color, -1);
	return true;
}

void screen_close(void)
{
	if (!isendwin())
		endwin();
}

int screen_columns(void)
{
	struct winsize size;

	return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col :
									 USUAL_COLUMNS;
}

void screen_lend(void)
{
	endwin();
}

static bool has_hung_up(void)
{
	struct pollfd terminal = { .fd = STDIN_FILENO };

	return poll(&terminal, 1, 0) > 0;
}

int screen_key(int timeout_ms)
{
	int key;

	timeout(timeout_ms);
	key = getch();
	if (key == CONTROL('c') || (key == ERR && has_hung_up()))
		return KEY_LEAVE;
	return key == KEY_ENTER || key == '\r' ? '\n' : key;
}

/* Reads the escape sequence at *@text, and moves past it. */
static attr_t take_style(const char **text)
{
	char *end;
	long code = strtol(*text + 2, &end, 10);

	*text = end + (*end == 'm');
	if (code == 90)
		return A_DIM;
	return code > 30 && code % 10 <= COLOR_CYAN ? (attr_t)COLOR_PAIR(code % 10) : A_NORMAL;
}

/* Returns how many bytes the character at @text has. What the terminal cannot show becomes a ?. */
static size_t take_character(const char *text, wchar_t *character)
{
	size_t length = mbrtowc(character, text, strnlen(text, MB_CUR_MAX), &(mbstate_t){ 0 });
	bool is_valid = length && length <= MB_CUR_MAX;

	if (!is_valid || wcwidth(*character) < 0)
		*character = *text == '\t' ? L' ' : L'?';
	return is_valid ? length : 1;
}

static void put_in(WINDOW *window, int row, int from, int end, struct screen_line line)
{
	size_t match_length = line.match ? strlen(line.match) : 0, column = 0;
	const char *match_end = line.text;
	attr_t style = A_NORMAL;

	mvwhline(window, row, from, ' ' | line.style, end - from);
	for (const char *at = line.text; *at && *at != '\n';) {
		wchar_t character;

		if (at[0] == KEY_ESCAPE && at[1] == '[') {
			style = take_style(&at);
			continue;
		}
		if (match_length && !strncmp(at, line.match, match_length))
			match_end = at + match_length;
		wattrset(window,
			 (line.style ?: style) | (at < match_end ? A_UNDERLINE | A_BOLD : 0));
		at += take_character(at, &character);
		if (column + (size_t)wcwidth(character) > line.shift + (size_t)(end - from))
			break;
		if (column >= line.shift)
			mvwaddnwstr(window, row, from + (int)(column - line.shift), &character, 1);
		column += (size_t)wcwidth(character);
	}
	wattrset(window, A_NORMAL);
}

void screen_put(int row, struct screen_line line)
{
	put_in(stdscr, row, 0, COLS, line);
}

typedef ARRAY(char) text_buffer;

/* @text ends with a NUL, which it counts. Returns where the cursor stands then. */
static size_t edit(text_buffer *text, size_t at, int key)
{
	size_t before = at, after = at + (text->items[at] != '\0');

	while (before && continues_character(text->items[--before]))
		continue;
	while (continues_character(text->items[after]))
		after++;
	switch (key) {
	case KEY_LEFT:
		return before;
	case KEY_RIGHT:
		return after;
	case KEY_HOME:
	case CONTROL('a'):
		return 0;
	case KEY_END:
	case CONTROL('e'):
		return text->count - 1;
	case KEY_DC:
		before = at;
		at = after;
		break;
	case CONTROL('u'):
		before = 0;
		break;
	case KEY_BACKSPACE:
	case CONTROL('h'):
	case DELETE:
		break;
	default:
		if (key < ' ' || key > UCHAR_MAX)
			return at;
		array_push(text, '\0');
		memmove(text->items + at + 1, text->items + at, text->count - 1 - at);
		text->items[at] = (char)key;
		return at + 1;
	}
	memmove(text->items + before, text->items + at, text->count - at);
	text->count -= at - before;
	return before;
}

static void draw_prompt(const char *label, const char *text, size_t at)
{
	char *line = must_format("%s%s", label, text);
	size_t column = strlen(label), shift;

	for (size_t byte = 0; byte < at; byte++)
		column += !continues_character(text[byte]);
	shift = column - MIN(column, (size_t)COLS - 1);
	screen_put(LINES - 1, (struct screen_line){ line, .shift = shift });
	move(LINES - 1, (int)(column - shift));
	free(line);
}

char *screen_prompt(const char *label, const char *initial)
{
	size_t at = strlen(initial);
	text_buffer text = { must_strdup(initial), at + 1, at + 1 };
	int key = ERR;

	curs_set(1);
	while (key != '\n' && key != KEY_ESCAPE && key != KEY_LEAVE) {
		at = edit(&text, at, key);
		draw_prompt(label, text.items, at);
		key = screen_key(-1);
	}
	curs_set(0);
	if (key != '\n')
		array_free(&text);
	return text.items;
}

void screen_window(const char *const *lines, size_t count, size_t current, bool marked)
{
	int height = (int)MIN(count + 2, (size_t)LINES), width = 0;
	size_t shown = (size_t)MAX(height - 2, 1), first = current - MIN(current, shown - 1);
	WINDOW *window;

	for (size_t line = 0; line < count; line++)
		width = MAX(width, (int)strlen(lines[line]) + 2 * WINDOW_MARGIN);
	width = MIN(width, COLS);
	window = derwin(stdscr, height, width, (LINES - height) / 2, (COLS - width) / 2);
	if (!window)
		return;
	werase(window);
	box(window, 0, 0);
	for (size_t line = first; line < first + shown && width > 2 * WINDOW_MARGIN; line++)
		put_in(window, (int)(line - first) + 1, WINDOW_MARGIN, width - WINDOW_MARGIN,
		       (struct screen_line){ lines[line], .style = marked && line == current ?
									   A_REVERSE :
									   A_NORMAL });
	delwin(window);
	touchwin(stdscr);
}
