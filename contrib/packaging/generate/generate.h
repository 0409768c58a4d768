/* Each of these prints what takes the place of one marker line in a template. */
#ifndef STRATA_CONTRIB_PACKAGING_GENERATE_GENERATE_H
#define STRATA_CONTRIB_PACKAGING_GENERATE_GENERATE_H

void print_manual_heading(void);
void print_fleet_heading(void);
void print_manual_questions(void);
void print_manual_commands(void);
void print_manual_options(void);
void print_reference_commands(void);
void print_reference_limits(void);
void print_bash_tables(void);
void print_zsh_tables(void);

#endif
