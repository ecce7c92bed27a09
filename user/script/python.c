/* Runs scripts in CPython, through its stable ABI, so that any version from 3.8 on will do. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "user/base/message.h"
#include "user/script/language.h"

#define NEWEST_MINOR_VERSION 20
#define OLDEST_MINOR_VERSION 8
#define FILE_INPUT 257 /* Py_file_input */

typedef struct {
	ssize_t references;
} object;

/* clang-format off */
#define PYTHON_API(X) \
	X(void, Py_InitializeEx, (int)) \
	X(int, Py_FinalizeEx, (void)) \
	X(void, Py_DecRef, (object *)) \
	X(object *, Py_BuildValue, (const char *, ...)) \
	X(object *, Py_CompileString, (const char *, const char *, int)) \
	X(object *, PyEval_EvalCode, (object *, object *, object *)) \
	X(object *, PyEval_GetBuiltins, (void)) \
	X(object *, PyModule_New, (const char *)) \
	X(object *, PyModule_GetDict, (object *)) \
	X(object *, PySys_GetObject, (const char *)) \
	X(object *, PyErr_Occurred, (void)) \
	X(void, PyErr_Print, (void)) \
	X(void, PyErr_Clear, (void)) \
	X(object *, PyObject_CallFunctionObjArgs, (object *, ...)) \
	X(object *, PyObject_CallMethod, (object *, const char *, const char *, ...)) \
	X(object *, PyObject_GetIter, (object *)) \
	X(object *, PyIter_Next, (object *)) \
	X(object *, PyDict_New, (void)) \
	X(ssize_t, PyDict_Size, (object *)) \
	X(int, PyDict_SetItem, (object *, object *, object *)) \
	X(object *, PyDict_GetItemString, (object *, const char *)) \
	X(object *, PyTuple_New, (ssize_t)) \
	X(int, PyTuple_SetItem, (object *, ssize_t, object *)) \
	X(object *, PyBool_FromLong, (long)) \
	X(object *, PyLong_FromLongLong, (long long)) \
	X(object *, PyLong_FromUnsignedLongLong, (unsigned long long)) \
	X(object *, PyFloat_FromDouble, (double)) \
	X(object *, PyUnicode_InternFromString, (const char *)) \
	X(object *, PyUnicode_DecodeFSDefault, (const char *)) \
	X(object *, PyUnicode_DecodeUTF8, (const char *, ssize_t, const char *)) \
	X(const char *, PyUnicode_AsUTF8AndSize, (object *, ssize_t *))
/* clang-format on */

static struct {
	PYTHON_API(AS_MEMBER)
} py;

enum key {
	KEY_TID,
	KEY_DEPTH,
	KEY_TIMESTAMP,
	KEY_ADDRESS,
	KEY_NAME,
	KEY_DURATION,
	KEY_ARGS,
	KEY_RETVAL,
	KEY_REMARK,
	KEYS
};

struct known_name {
	object *name;
	object *address;
};

/* The interpreter is the process's, and so is this. */
static struct {
	object *callbacks[CALLBACKS];
	object *keys[KEYS];
	object *spare_contexts[CALLBACKS]; /* that the script has not kept */
	ARRAY(struct known_name) names;
	object *tid;
	uint32_t tid_number;
} python;

static bool find_interpreter(void)
{
	static const char *const names[] = { PYTHON_API(AS_NAME) NULL };
	char soname[32];

	for (int minor = NEWEST_MINOR_VERSION; minor >= OLDEST_MINOR_VERSION; minor--) {
		snprintf(soname, sizeof(soname), "libpython3.%d.so.1.0", minor);
		if (language_bind(soname, names, &py))
			return true;
	}
	return false;
}

static object *made(object *new_object)
{
	if (!new_object)
		die_of_no_memory();
	return new_object;
}

/* Bytes that are no UTF-8 become \xNN, so that printing them cannot fail. */
static object *new_text(const char *text, size_t length)
{
	return made(py.PyUnicode_DecodeUTF8(text, (ssize_t)length, "backslashreplace"));
}

static object *new_number(uint64_t number)
{
	return made(py.PyLong_FromUnsignedLongLong(number));
}

static void flush(void)
{
	object *output = py.PySys_GetObject("stdout");

	if (output)
		py.Py_DecRef(py.PyObject_CallMethod(output, "flush", NULL));
	py.PyErr_Clear();
}

/* Takes the result of a call into the script. */
static bool went_well(object *result)
{
	if (result)
		py.Py_DecRef(result);
	else
		py.PyErr_Print();
	return result;
}

static bool list_functions(object *list, text_list *functions)
{
	object *iterator, *item;
	const char *text;

	if (!list)
		return true;
	/* ("main") is a slip for ("main",), and not a list of letters. */
	if ((text = py.PyUnicode_AsUTF8AndSize(list, NULL))) {
		array_push(functions, must_strdup(text));
		return true;
	}
	py.PyErr_Clear();
	iterator = py.PyObject_GetIter(list);
	while (iterator && !py.PyErr_Occurred() && (item = py.PyIter_Next(iterator))) {
		if ((text = py.PyUnicode_AsUTF8AndSize(item, NULL)))
			array_push(functions, must_strdup(text));
		py.Py_DecRef(item);
	}
	py.Py_DecRef(iterator);
	if (!py.PyErr_Occurred())
		return true;
	py.PyErr_Clear();
	say(FUNCTION_LIST_NAME " must be a list of strings");
	return false;
}

/* It is a module named after its file, which can import those beside it. */
static object *new_globals(const char *path)
{
	const char *file = basename(path);
	char *name = must_format("%.*s", (int)(strrchr(file, '.') - file), file);
	char *folder = must_format("%.*s.", (int)(file - path), path);
	object *module = made(py.PyModule_New(name)), *globals = py.PyModule_GetDict(module);

	went_well(py.PyObject_CallMethod(py.PySys_GetObject("path"), "insert", "iN", 0,
					 py.PyUnicode_DecodeFSDefault(folder)));
	went_well(py.PyObject_CallMethod(py.PySys_GetObject("modules"), "setdefault", "NO",
					 py.PyUnicode_DecodeFSDefault(name), module));
	went_well(py.PyObject_CallMethod(globals, "update", "({sNsO})", "__file__",
					 py.PyUnicode_DecodeFSDefault(path), "__builtins__",
					 py.PyEval_GetBuiltins()));
	free(folder);
	free(name);
	return globals;
}

static bool load(const char *path, const char *source, text_list *functions)
{
	static const char *const key_names[KEYS] = { "tid",	"depth",  "timestamp",
						     "address", "name",	  "duration",
						     "args",	"retval", "remark" };
	int *utf8_mode = dlsym(RTLD_DEFAULT, "Py_UTF8Mode");
	object *globals, *code;

	/* Embedded, it would take the C locale for ASCII, and fail to print a name beyond that. */
	if (utf8_mode)
		*utf8_mode = 1;
	py.Py_InitializeEx(0);
	globals = new_globals(path);
	code = py.Py_CompileString(source, path, FILE_INPUT);
	if (!went_well(code ? py.PyEval_EvalCode(code, globals, globals) : NULL))
		return false;
	py.Py_DecRef(code);
	for (size_t key = 0; key < KEYS; key++)
		python.keys[key] = made(py.PyUnicode_InternFromString(key_names[key]));
	for (size_t i = 0; i < CALLBACKS; i++) {
		object *callback = py.PyDict_GetItemString(globals, callback_names[i]);

		python.callbacks[i] = callback ? py.Py_BuildValue("O", callback) : NULL;
	}
	return list_functions(py.PyDict_GetItemString(globals, FUNCTION_LIST_NAME), functions);
}

static bool has(enum callback callback)
{
	return python.callbacks[callback];
}

static bool begin(const struct script_start *start)
{
	ssize_t count = 0;
	object *words, *context;
	bool well;

	while (start->words[count])
		count++;
	words = made(py.PyTuple_New(count));
	for (ssize_t i = 0; i < count; i++)
		py.PyTuple_SetItem(words, i, made(py.PyUnicode_DecodeFSDefault(start->words[i])));
	context =
		made(py.Py_BuildValue("{sNsssN}", "record", py.PyBool_FromLong(start->is_recording),
				      "version", start->version, "cmds", words));
	well = went_well(
		py.PyObject_CallFunctionObjArgs(python.callbacks[CALLBACK_BEGIN], context, NULL));
	py.Py_DecRef(context);
	return well;
}

static object *new_value(const struct script_value *value)
{
	switch (value->type) {
	case SCRIPT_SIGNED:
		return made(py.PyLong_FromLongLong((int64_t)value->number));
	case SCRIPT_UNSIGNED:
		return new_number(value->number);
	case SCRIPT_REAL:
		return made(py.PyFloat_FromDouble(value->real));
	case SCRIPT_TEXT:
		return new_text(value->text, value->length);
	default:
		return py.Py_BuildValue("");
	}
}

static object *new_values(const struct script_step *step)
{
	object *tuple;

	if (step->callback != CALLBACK_ENTRY)
		return new_value(step->values);
	tuple = made(py.PyTuple_New((ssize_t)step->value_count));
	for (size_t i = 0; i < step->value_count; i++)
		py.PyTuple_SetItem(tuple, (ssize_t)i, new_value(&step->values[i]));
	return tuple;
}

/* These two return 1, for counting the keys. The second takes over the reference. */
static int set(object *context, enum key key, object *value)
{
	if (py.PyDict_SetItem(context, python.keys[key], value))
		die_of_no_memory();
	return 1;
}

static int give(object *context, enum key key, object *value)
{
	set(context, key, value);
	py.Py_DecRef(value);
	return 1;
}

/* Returns whether @context now holds nothing else. */
static bool fill(object *context, const struct script_step *step, const struct known_name *known)
{
	ssize_t keys = set(context, KEY_TID, python.tid);

	keys += give(context, KEY_DEPTH, new_number(step->depth));
	keys += give(context, KEY_TIMESTAMP, new_number(step->time_ns));
	keys += set(context, KEY_ADDRESS, known->address);
	keys += set(context, KEY_NAME, known->name);
	if (step->callback == CALLBACK_EXIT)
		keys += give(context, KEY_DURATION, new_number(step->duration_ns));
	if (step->value_count)
		keys += give(context, step->callback == CALLBACK_EXIT ? KEY_RETVAL : KEY_ARGS,
			     new_values(step));
	if (step->remark)
		keys += give(context, KEY_REMARK, new_text(step->remark, strlen(step->remark)));
	return keys == py.PyDict_Size(context);
}

static const struct known_name *learn(const struct script_step *step)
{
	struct known_name *known;

	array_reserve(&python.names, (size_t)step->name_id + 1);
	known = &python.names.items[step->name_id];
	if (!known->name)
		*known = (struct known_name){ new_text(step->name, strlen(step->name)),
					      new_number(step->address) };
	if (!python.tid || python.tid_number != step->tid) {
		py.Py_DecRef(python.tid);
		python.tid = new_number(python.tid_number = step->tid);
	}
	return known;
}

static bool take_step(const struct script_step *step)
{
	const struct known_name *known = learn(step);
	object **context = &python.spare_contexts[step->callback];
	bool well;

	while (!*context || !fill(*context, step, known)) {
		py.Py_DecRef(*context);
		*context = made(py.PyDict_New());
	}
	well = went_well(
		py.PyObject_CallFunctionObjArgs(python.callbacks[step->callback], *context, NULL));
	if ((*context)->references != 1) {
		py.Py_DecRef(*context);
		*context = NULL;
	}
	return well;
}

static bool end(void)
{
	return went_well(py.PyObject_CallFunctionObjArgs(python.callbacks[CALLBACK_END], NULL));
}

static bool unload(void)
{
	/* They hold the script's globals, and so the files that it has left open. */
	for (size_t i = 0; i < CALLBACKS; i++)
		py.Py_DecRef(python.callbacks[i]);
	array_free(&python.names);
	return py.Py_FinalizeEx() == 0;
}

const struct language python_language = {
	".py",
	"Python",
	"libpython3.11, or that of another version from 3.8 on",
	find_interpreter,
	load,
	has,
	begin,
	take_step,
	end,
	flush,
	unload,
};
