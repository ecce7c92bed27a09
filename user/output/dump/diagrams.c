/* --format=graphviz and mermaid: arrows from callers to callees, each with its count. */
#include <inttypes.h>
#include <sys/param.h>

#include "user/base/hash.h"
#include "user/output/dump/flame.h"

#define MERMAID_SCRIPT "https://cdn.jsdelivr.net/npm/mermaid@11/dist/mermaid.min.js"

/* dot reads no more than 16 KiB of a string in one go. */
#define DOT_LINE_BYTES 4096

/* dot reads entities in a label. */
static const struct escaping dot_escaping = {
	{ ['"'] = "\\\"", ['\\'] = "\\\\", ['&'] = "&amp;" }
};

/* Mermaid's own codes, which also leave nothing that a page would take for markup. */
static const struct escaping mermaid_escaping = { {
	['"'] = "#34;",
	['#'] = "#35;",
	['$'] = "#36;",
	['%'] = "#37;",
	['&'] = "#38;",
	['*'] = "#42;",
	['-'] = "#45;",
	['<'] = "#60;",
	['>'] = "#62;",
	['\\'] = "#92;",
	['`'] = "#96;",
} };

struct arrow {
	uint64_t ends; /* the labels of the caller and the callee */
	uint64_t count;
	uint32_t open; /* how often it is on the path that is being read */
	UT_hash_handle hh;
};

struct diagram {
	struct flame flame;
	struct output *output;
	uint64_t *counts; /* of each node */
	const char *unit;
	char *program;
};

static bool diagram_open(struct diagram *diagram, struct dump *dump)
{
	struct flame *flame = &diagram->flame;

	if (!flame_open(flame, dump, ANY_DEPTH))
		return false;
	diagram->output = dump->output;
	diagram->counts = flame_counts(flame, 0);
	diagram->unit = dump->sample_period_ns ? " samples" : "";
	if (flame->trees[0].allocations)
		diagram->unit = strcmp(flame->measures.count->unit, "bytes") ? " blocks" : " bytes";
	diagram->program = session_program_name(dump->session);
	return true;
}

static void diagram_close(struct diagram *diagram)
{
	free(diagram->program);
	free(diagram->counts);
	flame_close(&diagram->flame);
}

static const char *name_of(const struct diagram *diagram, uint32_t label)
{
	const struct overlay *overlay = &diagram->flame.overlay;

	return label < overlay->labels.count ? overlay->labels.items[label].name : diagram->program;
}

static struct arrow *find_arrow(struct arrow **arrows, const struct tree *tree, uint32_t node)
{
	const uint64_t ends = (uint64_t)tree->nodes[tree->nodes[node].parent].function << 32 |
			      tree->nodes[node].function;
	struct arrow *arrow;

	HASH_FIND(hh, *arrows, &ends, sizeof(ends), arrow);
	if (!arrow) {
		arrow = must_calloc(1, sizeof(*arrow));
		arrow->ends = ends;
		HASH_ADD(hh, *arrows, ends, sizeof(ends), arrow);
	}
	return arrow;
}

/* A box is a function, so all paths that join the same two make one arrow. */
static struct arrow *gather_arrows(const struct diagram *diagram)
{
	const struct tree *tree = diagram->flame.overlay.shape;
	const bool is_sampled = diagram->flame.dump->sample_period_ns;
	ARRAY(struct arrow *) path = { 0 };
	struct arrow *arrows = NULL;
	size_t depth = 0;

	for (uint32_t node = TREE_ROOT; (node = tree_next(tree, node, &depth));) {
		struct arrow *arrow = find_arrow(&arrows, tree, node);

		while (path.count && path.count >= depth)
			path.items[--path.count]->open--;
		/* A recursive stack is still one sample. */
		if (!is_sampled || !arrow->open)
			arrow->count += diagram->counts[node];
		arrow->open++;
		array_push(&path, arrow);
	}
	array_free(&path);
	return arrows;
}

static void print_dot_string(struct output *output, const char *text)
{
	output_text(output, "\"");
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		length = MIN(left, DOT_LINE_BYTES / 2);
		while (length < left && length < DOT_LINE_BYTES &&
		       continues_character(text[length]))
			length++;
		output->at = put_escaped_text(output_room(output, length * ESCAPED_BYTES_LIMIT + 1),
					      text, length, &dot_escaping);
		output_text(output, length < left ? "\" + \"" : "");
	}
	output_text(output, "\"");
}

bool dump_graphviz(struct dump *dump)
{
	struct output *output = dump->output;
	struct diagram diagram;
	struct arrow *arrows;

	if (!diagram_open(&diagram, dump))
		return false;
	output_text(output, "# version \"weft " WEFT_VERSION "\"\n# command_line \"");
	output_escaped(output, session_info(dump->session, "cmdline") ?: "", &plain_escaping);
	output_text(output, "\"\n");
	dump_print_notes(dump, "# note: ", "\n", &plain_escaping);
	output_text(output, "\ndigraph ");
	print_dot_string(output, diagram.program);
	output_text(output, " { \n");
	arrows = gather_arrows(&diagram);
	for (const struct arrow *arrow = arrows; arrow; arrow = arrow->hh.next) {
		output_text(output, "    ");
		print_dot_string(output, name_of(&diagram, (uint32_t)(arrow->ends >> 32)));
		output_text(output, " -> ");
		print_dot_string(output, name_of(&diagram, (uint32_t)arrow->ends));
		output_format(output, " [xlabel = \"%" PRIu64 "%s\"]\n", arrow->count,
			      diagram.unit);
	}
	output_text(output, "}\n");
	hash_destroy(arrows, free);
	diagram_close(&diagram);
	return true;
}

static void print_box(const struct diagram *diagram, uint32_t node, size_t depth)
{
	struct output *output = diagram->output;
	char *at = put_decimal(output_room(output, PUT_BYTES_LIMIT), depth, 0);

	output->at = put_literal(put_decimal(put_literal(at, "_"), node, 0), "[\"");
	output_escaped(output, name_of(diagram, diagram->flame.overlay.shape->nodes[node].function),
		       &mermaid_escaping);
	output_text(output, "\"]");
}

/* Here a box is a path. */
static void print_flowchart(const struct diagram *diagram)
{
	const struct tree *tree = diagram->flame.overlay.shape;
	struct output *output = diagram->output;
	size_t depth = 0;

	output_text(output, "flowchart TB\n");
	for (uint32_t node = TREE_ROOT; (node = tree_next(tree, node, &depth)) && !output->error;) {
		output_text(output, "  ");
		print_box(diagram, tree->nodes[node].parent, depth - 1);
		output_format(output, " -->|%" PRIu64 "%s| ", diagram->counts[node], diagram->unit);
		print_box(diagram, node, depth);
		output_text(output, ";\n");
	}
}

bool dump_mermaid_text(struct dump *dump)
{
	struct diagram diagram;

	if (!diagram_open(&diagram, dump))
		return false;
	print_flowchart(&diagram);
	dump_print_notes(dump, "%% note: ", "\n", &mermaid_escaping);
	diagram_close(&diagram);
	return true;
}

bool dump_mermaid_page(struct dump *dump)
{
	struct output *output = dump->output;
	struct diagram diagram;

	if (!diagram_open(&diagram, dump))
		return false;
	output_text(output, "<html>\n<head><meta charset=\"utf-8\"></head>\n<body>\n"
			    "<h2>Function Call Graph for ");
	output_escaped(output, diagram.program, &xml_escaping);
	output_text(output, "</h2>\n");
	dump_print_notes(dump, "<p>Note: ", "</p>\n", &xml_escaping);
	output_text(output, "<div class=\"mermaid\">\n");
	print_flowchart(&diagram);
	output_text(output,
		    "</div>\n<script src=\"" MERMAID_SCRIPT "\"></script>\n"
		    "<script>mermaid.initialize({ maxTextSize: Infinity, maxEdges: Infinity, "
		    "flowchart: { useMaxWidth: false } });</script>\n</body>\n</html>\n");
	diagram_close(&diagram);
	return true;
}
