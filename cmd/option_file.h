/* The file that --opt-file names. */
#pragma once

/*
 * Its words, from the second place on, and then NULL: as main() gets its own. They last until
 * @text is freed. Ends the process with a message if the file is wrong.
 */
char **option_file_read(const char *path, char **text);
