//! The man page and the shells' completions, from the table of flags.

use super::args::Generated;
use super::commands::{COMMANDS, SUBCOMMANDS};
use super::flags::{self, Flag, SECTIONS, Takes};
use super::help::{EXIT_STATUS, INPUT, PURPOSE, detail, synopsis, title};

pub fn generate(what: Generated) -> String {
    match what {
        Generated::Man => man(),
        Generated::Bash => bash(),
        Generated::Zsh => zsh(),
        Generated::Fish => fish(),
    }
}

fn spellings(flag: &Flag) -> Vec<String> {
    flag.short
        .map(|short| format!("-{short}"))
        .into_iter()
        .chain([format!("--{}", flag.long)])
        .collect()
}

fn subcommand_names() -> String {
    SUBCOMMANDS.iter().map(|about| about.name).collect::<Vec<_>>().join(" ")
}

fn man() -> String {
    // `\&` keeps a leading dot or quote from being taken for a request.
    let roff = |text: &str| {
        format!(
            "\\&{}",
            text.replace('\\', "\\e")
                .replace('-', "\\-")
                .replace('\'', "\\(aq")
                .replace('`', "\\(ga")
        )
    };
    let version = env!("CARGO_PKG_VERSION");
    let mut page = format!(".TH PERF-GECKO 1 \"\" \"perf-gecko {version}\" \"User Commands\"\n");
    page += &format!(".SH NAME\nperf-gecko \\- {}\n", roff(PURPOSE));
    page += ".SH SYNOPSIS\n";
    page.extend(COMMANDS.iter().map(|about| {
        format!(".TP\n\\fB{}\\fR\n{}\n", roff(&synopsis(about)), roff(about.purpose))
    }));
    page += &format!(".SH DESCRIPTION\n{}\n.SH OPTIONS\n", roff(INPUT));
    for section in SECTIONS {
        page += &format!(".SS {}\n", title(section));
        for flag in section.flags {
            let value = flag.placeholder().map_or(String::new(), |name| format!(" \\fI{name}\\fR"));
            let text = format!("{}. {}", flag.summary, detail(flag));
            page += &format!(
                ".TP\n\\fB{}\\fR{value}\n{}\n",
                roff(&spellings(flag).join(", ")),
                roff(text.trim_end())
            );
        }
    }
    page += ".SH EXAMPLES\n";
    page.extend(
        COMMANDS.iter().flat_map(|about| about.examples).map(|(command, purpose)| {
            format!(".TP\n\\fB{}\\fR\n{}\n", roff(command), roff(purpose))
        }),
    );
    page + &format!(
        ".SH EXIT STATUS\n{}\n.SH SEE ALSO\n.BR perf\\-record (1),\n.BR perf\\-script (1)\n",
        roff(EXIT_STATUS)
    )
}

fn bash() -> String {
    let values = flags::all().filter_map(|(_, flag)| {
        let reply = match flag.takes {
            Takes::Nothing => return None,
            Takes::Path(_) => String::new(),
            Takes::Text(_) => "compopt +o default".into(),
            Takes::OneOf(_, choices) => {
                format!("compopt +o default; words='{}'", choices().join(" "))
            }
        };
        Some(format!("        {}) {reply} ;;\n", spellings(flag).join("|")))
    });
    let values: String = values.collect();
    // The profile has no name, so it comes last and takes what is left.
    let options = COMMANDS.iter().rev().map(|about| {
        let all = flags::of(about.command).flat_map(spellings).collect::<Vec<_>>().join(" ");
        let pattern = if about.name.is_empty() { "*" } else { about.name };
        format!("                    {pattern}) words='{all}' ;;\n")
    });
    let options: String = options.collect();
    let commands = subcommand_names();
    format!(
        r#"_perf_gecko() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} words=
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{values}        *)
            if [[ $current == -* ]]; then
                case ${{COMP_WORDS[1]}} in
{options}                esac
            elif ((COMP_CWORD == 1)); then
                words='{commands}'
            fi
            ;;
    esac 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _perf_gecko perf-gecko
"#
    )
}

fn zsh() -> String {
    let specs = flags::all().flat_map(|(_, flag)| {
        let value = match flag.takes {
            Takes::Nothing => String::new(),
            Takes::Path(_) => ":FILE:_files".into(),
            Takes::Text(name) => format!(":{name}: "),
            Takes::OneOf(name, choices) => format!(":{name}:({})", choices().join(" ")),
        };
        spellings(flag)
            .into_iter()
            .map(move |spelling| format!("    '*{spelling}[{}]{value}' \\\n", flag.summary))
    });
    let (specs, commands) = (specs.collect::<String>(), subcommand_names());
    format!(
        "#compdef perf-gecko\n\n_arguments -s \\\n{specs}    \
         '1: :{{_alternative \"commands:command:({commands})\" \"files:file:_files\"}}' \\\n    '*:FILE:_files'\n"
    )
}

fn fish() -> String {
    let commands = SUBCOMMANDS
        .iter()
        .map(|about| format!("-n __fish_use_subcommand -a {} -d '{}'", about.name, about.purpose));
    let flags = flags::all().map(|(section, flag)| {
        let others = SUBCOMMANDS.iter().filter(|about| !section.commands.contains(&about.command));
        let condition = match others.map(|about| about.name).collect::<Vec<_>>().join(" ") {
            none if none.is_empty() => none,
            others => format!("-n 'not __fish_seen_subcommand_from {others}' "),
        };
        let short = flag.short.map_or(String::new(), |short| format!("-s {short} "));
        let value = match flag.takes {
            Takes::Nothing => String::new(),
            Takes::Path(_) => " -r".into(),
            Takes::Text(_) => " -x".into(),
            Takes::OneOf(_, choices) => format!(" -x -a '{}'", choices().join(" ")),
        };
        format!("{condition}{short}-l {}{value} -d '{}'", flag.long, flag.summary)
    });
    commands.chain(flags).map(|line| format!("complete -c perf-gecko {line}\n")).collect()
}
