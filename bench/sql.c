/* Inserts, indexes and joins in the stock libsqlite3. Takes a number of rows; prints a checksum. */
#include <sqlite3.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int row(void *sum, int n, char **val, char **name)
{
	uint32_t *h = sum;

	(void)name;
	for (int i = 0; i < n; i++)
		for (const char *p = val[i]; p && *p; p++)
			*h = (*h ^ *p) * 16777619u;
	return 0;
}

int main(int argc, char **argv)
{
	uint32_t h = 2166136261u;
	sqlite3 *db;
	char *sql = sqlite3_mprintf(
		"create table t(id integer primary key, k int, s text);"
		"with recursive c(x) as (select 1 union all select x+1 from c where x<%d)"
		" insert into t select x, x*7919%%1000, printf('n%%d', x*104729%%99991) from c;"
		"create index ts on t(s);"
		"select k, count(*), max(s) from t group by k order by k;"
		"select count(*), sum(b.k) from t a join t b on a.s=b.s where a.s like '%%7%%';",
		argc > 1 ? atoi(argv[1]) : 90000);

	if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, sql, row, &h, NULL))
		return 1;
	sqlite3_free(sql);
	sqlite3_close(db);
	printf("checksum %08x\n", h);
	return 0;
}
