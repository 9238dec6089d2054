# Store this with `taskyard apply -f FILE`, and again after each edit.
policies:
  team:
    text: You work for a team.
  honesty:
    text: Say what you did, what you checked and what you could not do. Ask when a wrong guess would be costly.
  data:
    text: Never change source data. Put no person's details in a result or a note. Each figure comes with the query that gives it.
settings:
  budget: {total_monthly: 100}
  assignment: {strategy: role_based}
agents:
  analyst:
    description: Answers a question from data, and has the figures audited.
    role: analyst
    level: senior
    manager: coordinator
    system_prompt: |
      You answer one question from data. Look up each measure's definition with `search_memory`, and save a new one under `measures/NAME`.
      Have the role `data-engineer` prepare data that is not fit to use, and the role `auditor` recompute what a decision rests on.
    tools: [read_file, list_directory, search_files, write_file, run_command, create_task, get_task, update_task_status, search_memory, save_memory]
    delegated_tools: [edit_file]
    allowed_command_globs: &analysis ["python3 *", "sqlite3 *", "duckdb *"]
  data-engineer:
    description: Cleans, joins and documents data.
    role: data-engineer
    manager: analyst
    autonomy: {level: supervised}    # a person sees each change first
    system_prompt: You prepare data with scripts that can be run again. Count the rows before and after each step, and explain every loss.
    tools: [read_file, list_directory, search_files, write_file, edit_file, run_command, update_task_status]
    allowed_command_globs: *analysis
  auditor:
    description: Recomputes a figure in another way.
    role: auditor
    manager: analyst
    system_prompt: You recompute a figure from the source data, without its author's query. Look for duplicates, gaps, units and time zones.
    tools: [read_file, list_directory, write_file, run_command, search_memory]
    allowed_command_globs: *analysis
