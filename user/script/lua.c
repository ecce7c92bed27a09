/* Runs scripts in LuaJIT, or else in Lua 5.1, whose ABI is the same. */
#include <stdio.h>
#include <string.h>

#include "user/base/message.h"
#include "user/script/language.h"

#define GLOBALS_INDEX (-10002)

enum {
	TYPE_NIL = 0,
	TYPE_STRING = 4,
	TYPE_TABLE = 5,
};

typedef struct state state;

/* clang-format off */
#define LUA_API(X) \
	X(state *, luaL_newstate, (void)) \
	X(void, luaL_openlibs, (state *)) \
	X(int, luaL_loadbuffer, (state *, const char *, size_t, const char *)) \
	X(void, lua_close, (state *)) \
	X(int, lua_pcall, (state *, int, int, int)) \
	X(int, lua_type, (state *, int)) \
	X(void, lua_settop, (state *, int)) \
	X(void, lua_pushvalue, (state *, int)) \
	X(void, lua_pushnil, (state *)) \
	X(void, lua_pushboolean, (state *, int)) \
	X(void, lua_pushnumber, (state *, double)) \
	X(void, lua_pushlstring, (state *, const char *, size_t)) \
	X(void, lua_createtable, (state *, int, int)) \
	X(void, lua_getfield, (state *, int, const char *)) \
	X(void, lua_setfield, (state *, int, const char *)) \
	X(void, lua_replace, (state *, int)) \
	X(void, lua_rawgeti, (state *, int, int)) \
	X(void, lua_rawseti, (state *, int, int)) \
	X(const char *, lua_tolstring, (state *, int, size_t *))
/* clang-format on */

static struct {
	LUA_API(AS_MEMBER)
} lua;

/* What stays at the bottom of the stack: the callbacks, and after them these. */
enum slot {
	SLOT_FIRST_CALLBACK = 1,
	SLOT_TRACEBACK = SLOT_FIRST_CALLBACK + CALLBACKS,
	SLOT_STEP,
	SLOTS_END
};

/* Lua makes a table from a template much faster than the API can fill one. */
static const char step_source[] =
	"return function(callback, tid, depth, timestamp, duration, address, name, key, values, "
	"remark)\n"
	"  local context = { tid = tid, depth = depth, timestamp = timestamp, duration = duration, "
	"address = address, name = name }\n"
	"  if key then context[key] = values end\n"
	"  if remark then context.remark = remark end\n"
	"  return callback(context)\n"
	"end";

static state *machine;

static bool find_interpreter(void)
{
	static const char *const names[] = { LUA_API(AS_NAME) NULL };

	return language_bind("libluajit-5.1.so.2", names, &lua) ||
	       language_bind("liblua5.1.so.0", names, &lua);
}

static void flush(void)
{
	fflush(stdout);
}

static bool went_well(int status)
{
	char *text, *rest;

	if (!status)
		return true;
	flush();
	rest = text =
		must_strdup(lua.lua_tolstring(machine, -1, NULL) ?: "the script raised an error");
	while (rest) {
		const char *line = strsep(&rest, "\n");

		say("%s%s", *line == '\t' ? "  " : "", line + (*line == '\t'));
	}
	free(text);
	return false;
}

static bool run(int arguments, int results)
{
	return went_well(lua.lua_pcall(machine, arguments, results, SLOT_TRACEBACK));
}

static void push_text(const char *text)
{
	lua.lua_pushlstring(machine, text, strlen(text));
}

static bool run_source(const char *source, const char *path, int results)
{
	char *name = must_format("@%s", path);
	int status = lua.luaL_loadbuffer(machine, source, strlen(source), name);

	free(name);
	return went_well(status) && run(0, results);
}

static bool list_functions(text_list *functions)
{
	int type;

	lua.lua_getfield(machine, GLOBALS_INDEX, FUNCTION_LIST_NAME);
	type = lua.lua_type(machine, -1);
	for (int i = 1; lua.lua_type(machine, SLOTS_END) == TYPE_TABLE; i++) {
		lua.lua_rawgeti(machine, SLOTS_END, i);
		type = lua.lua_type(machine, -1);
		if (type != TYPE_STRING)
			break;
		array_push(functions, must_strdup(lua.lua_tolstring(machine, -1, NULL)));
		lua.lua_settop(machine, SLOTS_END);
	}
	lua.lua_settop(machine, SLOTS_END - 1);
	if (type != TYPE_NIL)
		say(FUNCTION_LIST_NAME " must be a list of strings");
	return type == TYPE_NIL;
}

static bool load(const char *path, const char *source, text_list *functions)
{
	machine = lua.luaL_newstate();
	if (!machine)
		die_of_no_memory();
	lua.luaL_openlibs(machine);
	lua.lua_settop(machine, SLOT_TRACEBACK - 1);
	lua.lua_getfield(machine, GLOBALS_INDEX, "debug");
	lua.lua_getfield(machine, -1, "traceback");
	lua.lua_replace(machine, SLOT_TRACEBACK);
	if (*source == '#')
		source += strcspn(source, "\r\n");
	if (!run_source(step_source, "weft", 1) || !run_source(source, path, 0))
		return false;
	for (int i = 0; i < CALLBACKS; i++) {
		lua.lua_getfield(machine, GLOBALS_INDEX, callback_names[i]);
		lua.lua_replace(machine, SLOT_FIRST_CALLBACK + i);
	}
	return list_functions(functions);
}

static bool has(enum callback callback)
{
	return lua.lua_type(machine, SLOT_FIRST_CALLBACK + (int)callback) != TYPE_NIL;
}

static bool begin(const struct script_start *start)
{
	lua.lua_pushvalue(machine, SLOT_FIRST_CALLBACK + CALLBACK_BEGIN);
	lua.lua_createtable(machine, 0, 0);
	lua.lua_pushboolean(machine, start->is_recording);
	lua.lua_setfield(machine, -2, "record");
	push_text(start->version);
	lua.lua_setfield(machine, -2, "version");
	lua.lua_createtable(machine, 0, 0);
	for (int i = 0; start->words[i]; i++) {
		push_text(start->words[i]);
		lua.lua_rawseti(machine, -2, i + 1);
	}
	lua.lua_setfield(machine, -2, "cmds");
	return run(1, 0);
}

static void push_value(const struct script_value *value)
{
	if (value->type == SCRIPT_UNKNOWN)
		lua.lua_pushboolean(machine, false); /* nil would end the list */
	else if (value->type == SCRIPT_TEXT)
		lua.lua_pushlstring(machine, value->text, value->length);
	else if (value->type == SCRIPT_REAL)
		lua.lua_pushnumber(machine, value->real);
	else if (value->type == SCRIPT_SIGNED)
		lua.lua_pushnumber(machine, (double)(int64_t)value->number);
	else
		lua.lua_pushnumber(machine, (double)value->number);
}

static void push_values(const struct script_step *step)
{
	if (!step->value_count || (step->callback == CALLBACK_EVENT && !step->values->length)) {
		lua.lua_pushnil(machine);
		lua.lua_pushnil(machine);
		return;
	}
	push_text(step->callback == CALLBACK_EXIT ? "retval" : "args");
	if (step->callback != CALLBACK_ENTRY) {
		push_value(step->values);
		return;
	}
	lua.lua_createtable(machine, (int)step->value_count, 0);
	for (size_t i = 0; i < step->value_count; i++) {
		push_value(&step->values[i]);
		lua.lua_rawseti(machine, -2, (int)i + 1);
	}
}

static bool take_step(const struct script_step *step)
{
	const uint64_t numbers[] = { step->tid, step->depth, step->time_ns, step->duration_ns,
				     step->address };
	int arguments = 1 + COUNT_OF(numbers) + 1;

	lua.lua_pushvalue(machine, SLOT_STEP);
	lua.lua_pushvalue(machine, SLOT_FIRST_CALLBACK + (int)step->callback);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		lua.lua_pushnumber(machine, (double)numbers[i]);
	push_text(step->name);
	if (step->value_count || step->remark) {
		push_values(step);
		arguments += 2;
	}
	if (step->remark) {
		push_text(step->remark);
		arguments++;
	}
	return run(arguments, 0);
}

static bool end(void)
{
	lua.lua_pushvalue(machine, SLOT_FIRST_CALLBACK + CALLBACK_END);
	return run(0, 0);
}

static bool unload(void)
{
	lua.lua_close(machine);
	if (!fflush(stdout) && !ferror(stdout))
		return true;
	say("cannot write the script's output");
	return false;
}

const struct language lua_language = {
	".lua", "Lua",	"libluajit-5.1-2", find_interpreter, load, has, begin, take_step, end,
	flush,	unload,
};
