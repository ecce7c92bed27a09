/* Matches the options against a function, finds its signature, and numbers the rows. */
#include "user/values/cookbook.h"

#include <string.h>

#include "user/base/hash.h"
#include "user/base/message.h"
#include "user/symbols/dwarf.h"
#include "user/symbols/variables.h"
#include "user/values/convention.h"
#include "user/values/signatures.h"

struct row {
	uint16_t number;
	UT_hash_handle hh;
	struct capture_step steps[];
};

struct page {
	bool decided;
	struct recipes *recipes;
};

struct watch {
	const struct module *module; /* where it was last looked for */
	struct parameter variable;
	bool found;
};

struct cookbook {
	struct value_options *options;
	struct value_options no_options;
	const struct filter_options *filter;
	bool captures;
	bool source_lines;
	struct signatures signatures;
	ARRAY(struct page) pages; /* by site */
	struct watch watches[WATCH_LIMIT];
	ARRAY(struct capture_step) table;
	struct row *rows;
	bool table_is_full;
};

typedef ARRAY(const struct value_spec *) spec_list;

/* What all the options together ask of one function. */
struct order {
	const struct module *module;
	const struct trace_function *function;
	spec_list arguments;
	spec_list results;
	bool known_arguments;
	bool known_result;
	bool call_site;
	uint32_t reads;
	ARRAY(struct value_rule *) askers; /* the rules that ask for what is known */
	uint32_t hidden; /* bit N - 1 for argN */
};

struct cookbook *cookbook_create(struct value_options *options, const struct filter_options *filter)
{
	bool captures =
		options && (options->rules.count || options->watches.count || options->automatic);
	bool source_lines = options && (options->source_lines || options->automatic);
	struct cookbook *book;

	for (size_t i = 0; filter && i < filter->rules.count; i++) {
		const struct filter_rule *rule = &filter->rules.items[i];

		captures |= rule->condition.argument ||
			    rule->trigger.flags & (TRIGGER_CALL_SITE | TRIGGER_READ);
		source_lines |= rule->by_location;
	}
	if (!captures && !source_lines)
		return NULL;
	book = must_calloc(1, sizeof(*book));
	book->options = options ? options : &book->no_options;
	book->filter = filter;
	book->captures = captures;
	book->source_lines = source_lines;
	book->signatures.given = book->options->prototypes;
	book->signatures.types.pool = &book->options->pool;
	if (captures)
		array_push(&book->table, (struct capture_step){ .action = CAPTURE_ROW });
	return book;
}

void cookbook_destroy(struct cookbook *book)
{
	if (!book)
		return;
	array_for_each(page, &book->pages) {
		if (!page->recipes)
			continue;
		recipe_free(&page->recipes->entry);
		recipe_free(&page->recipes->exit);
		free(page->recipes);
	}
	array_free(&book->pages);
	array_free(&book->table);
	hash_destroy(book->rows, free);
	signatures_free(&book->signatures);
	value_options_free(&book->no_options);
	free(book);
}

bool cookbook_names(const struct cookbook *book, const struct trace_function *function,
		    const char *module_path)
{
	if (!book)
		return false;
	array_for_each(rule, &book->options->rules)
		if (!pattern_matches_all(rule->pattern) &&
		    pattern_matches_module(rule->pattern, module_path) &&
		    pattern_matches_function(rule->pattern, function))
			return true;
	return false;
}

bool cookbook_captures(const struct cookbook *book)
{
	return book && book->captures;
}

void cookbook_add_source(struct cookbook *book, struct module *module,
			 struct trace_function *function)
{
	struct source_line place;

	if (!book || !book->source_lines || function->source ||
	    function->flags & FUNCTION_LIBRARY_CALL)
		return;
	place = dwarf_index_definition(module_dwarf(module), function->address);
	function->source = place.file;
	function->line = place.line;
}

static void put_spec(spec_list *list, const struct value_spec *spec)
{
	array_for_each(earlier, list) {
		if (!strcmp((*earlier)->slot, spec->slot)) {
			*earlier = spec;
			return;
		}
	}
	array_push(list, spec);
}

static void order_free(struct order *order)
{
	array_free(&order->arguments);
	array_free(&order->results);
	array_free(&order->askers);
}

static struct order take_order(const struct cookbook *book, const struct trace_function *function,
			       const char *path)
{
	struct order order = { .known_arguments = book->options->automatic,
			       .known_result = book->options->automatic };

	array_for_each(rule, &book->options->rules) {
		if (!pattern_matches_module(rule->pattern, path) ||
		    !pattern_matches_function(rule->pattern, function))
			continue;
		if (rule->known_arguments || rule->known_result)
			array_push(&order.askers, rule);
		order.known_arguments |= rule->known_arguments;
		order.known_result |= rule->known_result;
		order.call_site |= rule->call_site;
		array_for_each(spec, &rule->specs)
			put_spec(spec->is_result ? &order.results : &order.arguments, spec);
	}
	if (book->filter) {
		struct function_choice choice = filter_choose(book->filter, function, path);

		order.hidden = choice.arguments;
		order.reads = choice.trigger.reads;
		order.call_site |= (choice.possible_flags & TRIGGER_CALL_SITE) != 0;
	}
	return order;
}

struct value_wishes cookbook_wishes(struct cookbook *book, const struct trace_function *function,
				    const char *module_name)
{
	struct value_wishes wishes = { 0 };
	struct order order;

	if (!cookbook_captures(book))
		return wishes;
	order = take_order(book, function, module_name);
	wishes = (struct value_wishes){
		.arguments = order.known_arguments && !order.arguments.count ? UINT64_MAX : 0,
		.hidden = order.hidden,
		.reads = order.reads,
		.result = order.known_result || order.results.count,
		.call_site = order.call_site,
	};
	array_for_each(spec, &order.arguments) {
		const char *digits = strstr((*spec)->slot, "arg");
		unsigned long number = digits ? strtoul(digits + strlen("arg"), NULL, 10) : 0;

		wishes.arguments |= number && number < 64 ? UINT64_C(1) << (number - 1) : 0;
		if (number && number < sizeof(wishes.formats))
			wishes.formats[number] = (*spec)->parameter.type->format;
	}
	array_for_each(spec, &order.results)
		wishes.formats[0] = (*spec)->parameter.type->format;
	array_for_each(rule, &order.askers)
		(*rule)->matched = (*rule)->found_signature = true;
	order_free(&order);
	return wishes;
}

static void add_asked(struct recipe *recipe, const struct order *order, struct parameter parameter)
{
	parameter = convention_place(parameter, order->module, order->function);
	recipe_add(recipe, &parameter, "");
}

static void add_group(struct recipe *recipe, enum shape_role role, const struct order *order,
		      const struct parameter *known, size_t known_count)
{
	const spec_list *specs = role == SHAPE_RESULT ? &order->results : &order->arguments;

	if (!specs->count && !known_count)
		return;
	recipe_begin_group(recipe, role);
	array_for_each(spec, specs)
		add_asked(recipe, order, (*spec)->parameter);
	for (size_t i = 0; i < known_count && !specs->count; i++)
		recipe_add(recipe, &known[i], "");
}

/* One that the signature describes has its true size and sign. */
static void add_hidden(struct cookbook *book, struct recipe *recipe, unsigned number,
		       const struct order *order, const struct signature *signature)
{
	struct parameter argument =
		parameter_at(type_scalar(&book->options->pool, VALUE_INTEGER, POINTER_BYTES),
			     abi_nth_argument(ABI_INTEGER, number - 1));

	argument.position = (uint8_t)number;
	array_for_each(known, &signature->arguments)
		if (parameter_number(known) == number && known->type->format != VALUE_SYMBOL)
			argument = *known;
	recipe_begin_group(recipe, SHAPE_HIDDEN);
	add_asked(recipe, order, argument);
}

static void find_variable(struct cookbook *book, struct watch *watch, struct module *module,
			  const char *name)
{
	const struct symbol *symbol = variables_find(module_variables(module), name);
	const struct type *type = NULL;
	Dwarf_Die die;

	watch->module = module;
	watch->variable = (struct parameter){ 0 };
	if (!symbol || symbol->address > UINT32_MAX)
		return;
	if (dwarf_index_variable(module_dwarf(module), symbol->address, &die))
		type = dwarf_type_of(&book->signatures.types, &die);
	else if (symbol->size && symbol->size <= POINTER_BYTES &&
		 !(symbol->size & (symbol->size - 1)))
		type = type_scalar(&book->options->pool, VALUE_SIGNED, symbol->size);
	if (!type)
		return;
	watch->found = true;
	watch->variable = parameter_at(
		type, (struct capture_step){ CAPTURE_VARIABLE, .from = (uint32_t)symbol->address });
}

static void add_watches(struct cookbook *book, struct recipe *recipe, struct module *executable)
{
	for (uint32_t i = 0; i < book->options->watches.count; i++) {
		const char *text = book->options->watches.items[i], *name = strchr(text, ':');
		struct watch *watch = &book->watches[i];
		struct value_group *group;

		if (!name && !watch->found) {
			watch->found = true;
			watch->variable = parameter_at(
				type_scalar(&book->options->pool, VALUE_SIGNED, sizeof(int)),
				(struct capture_step){ .action = CAPTURE_CPU });
		}
		if (name && executable && watch->module != executable)
			find_variable(book, watch, executable, name + 1);
		if ((name && !executable) || !watch->variable.type)
			continue;
		group = recipe_begin_group(recipe, GROUP_WATCH);
		group->watch = i;
		group->is_variable = name;
		recipe_add(recipe, &watch->variable, name ? name + 1 : text);
	}
}

/* Functions that differ only in how their values are shown share a row. */
static void number_row(struct cookbook *book, struct recipe *recipe)
{
	size_t count = 1 + recipe->steps.count + recipe->strings.count;
	struct row *row, *same;

	if (!recipe->groups.count && !recipe->counted)
		return;
	row = must_calloc(1, sizeof(*row) + count * sizeof(*row->steps));
	row->steps[0] = (struct capture_step){ CAPTURE_ROW, .size = (uint16_t)recipe_bytes(recipe),
					       .from = (uint32_t)count - 1 };
	for (size_t i = 0; i + 1 < count; i++)
		row->steps[i + 1] = i < recipe->steps.count ?
					    recipe->steps.items[i] :
					    recipe->strings.items[i - recipe->steps.count];
	HASH_FIND(hh, book->rows, row->steps, count * sizeof(*row->steps), same);
	if (same || book->table.count + count > CAPTURE_TABLE_STEPS) {
		book->table_is_full |= !same;
		recipe->row = same ? same->number : 0;
		free(row);
		return;
	}
	recipe->row = row->number = (uint16_t)book->table.count;
	HASH_ADD_KEYPTR(hh, book->rows, row->steps, count * sizeof(*row->steps), row);
	for (size_t i = 0; i < count; i++)
		array_push(&book->table, row->steps[i]);
}

static struct recipes write_recipes(struct cookbook *book, struct module *module,
				    const struct trace_function *function, enum vantage vantage)
{
	struct order order = take_order(book, function, module_path(module));
	struct signature spare = { 0 };
	const struct signature *signature =
		order.known_arguments || order.known_result || order.hidden ?
			signatures_find(&book->signatures, module, function,
					order.askers.count || order.hidden, &spare) :
			NULL;
	struct recipes recipes = { .entry.without_floats = vantage == BY_PROBE,
				   .exit.without_floats = vantage == BY_PROBE };

	order.module = module;
	order.function = function;
	array_for_each(rule, &order.askers) {
		(*rule)->matched = true;
		(*rule)->found_signature |= signature != NULL;
	}
	if (!signature)
		signature = &spare;
	recipe_add_counters(&recipes.entry, order.reads);
	recipe_add_counters(&recipes.exit, order.reads);
	add_watches(book, &recipes.entry, vantage == IN_EXECUTABLE ? module : NULL);
	add_watches(book, &recipes.exit, vantage == IN_EXECUTABLE ? module : NULL);
	for (unsigned number = 1; order.hidden; number++, order.hidden >>= 1)
		if (order.hidden & 1)
			add_hidden(book, &recipes.entry, number, &order, signature);
	if (order.call_site) {
		recipe_begin_group(&recipes.entry, SHAPE_CALL_SITE);
		recipe_add_caller(&recipes.entry);
	}
	add_group(&recipes.entry, SHAPE_ARGUMENTS, &order, signature->arguments.items,
		  order.known_arguments ? signature->arguments.count : 0);
	add_group(&recipes.exit, SHAPE_RESULT, &order, &signature->result,
		  order.known_result && signature->result.type);
	number_row(book, &recipes.entry);
	number_row(book, &recipes.exit);
	array_free(&spare.arguments);
	order_free(&order);
	return recipes;
}

struct recipes *cookbook_prepare(struct cookbook *book, uint32_t site, struct module *module,
				 const struct trace_function *function, enum vantage vantage)
{
	struct recipes recipes;
	struct page *page;

	if (!cookbook_captures(book) || !site)
		return NULL;
	while (book->pages.count <= site)
		array_push(&book->pages, (struct page){ 0 });
	page = &book->pages.items[site];
	if (page->decided)
		return page->recipes;
	page->decided = true;
	recipes = write_recipes(book, module, function, vantage);
	if (recipes.entry.groups.count || recipes.exit.groups.count || recipes.entry.counted)
		page->recipes = memcpy(must_calloc(1, sizeof(recipes)), &recipes, sizeof(recipes));
	return page->recipes;
}

struct recipes *cookbook_find(const struct cookbook *book, uint32_t site)
{
	return book && site < book->pages.count ? book->pages.items[site].recipes : NULL;
}

const struct capture_step *cookbook_table(const struct cookbook *book, size_t *steps)
{
	*steps = book ? book->table.count : 0;
	return book ? book->table.items : NULL;
}

void cookbook_report(const struct cookbook *book)
{
	if (!book)
		return;
	array_for_each(rule, &book->options->rules) {
		pattern_report_unmatched(rule->pattern);
		if (rule->matched && !rule->found_signature)
			say("%s recorded nothing, since no type is known; build with -g, give "
			    "--prototypes, "
			    "or add a spec such as @arg1 or @retval",
			    rule->text);
	}
	for (size_t i = 0; i < book->options->watches.count; i++)
		if (!book->watches[i].found)
			say("-W %s watched nothing: it takes a global variable of a patched "
			    "executable, of up to 8 bytes unless DWARF describes it",
			    book->options->watches.items[i]);
	if (book->table_is_full)
		say("some values are shown as ?: the functions have too many different signatures; "
		    "choose among them with -A and -R");
}
