//! The man page and the shells' completions, from the table of flags.

use super::flags::{self, Flag, SECTIONS, SUBCOMMANDS, Takes};
use super::help::{EXAMPLES, EXIT_STATUS, INPUT, PURPOSE, detail};

pub fn generate(what: &str) -> String {
    match what {
        "bash" => bash(),
        "zsh" => zsh(),
        "fish" => fish(),
        _ => man(),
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
    SUBCOMMANDS.map(|(_, name, _)| name).join(" ")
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
    let commands = SUBCOMMANDS.map(|(_, name, _)| name).join(" | ");
    page +=
        &format!(".SH SYNOPSIS\n.B perf\\-gecko\n[{commands}] [\\fIOPTIONS\\fR] [\\fIFILE\\fR]\n");
    page += &format!(
        ".SH DESCRIPTION\n{}\n.PP\nWithout a command, the result is a profile.\n",
        roff(INPUT)
    );
    page.extend(
        SUBCOMMANDS.map(|(_, name, purpose)| format!(".TP\n.B {name}\n{}\n", roff(purpose))),
    );
    page += ".SH OPTIONS\n";
    for section in &SECTIONS {
        page += &format!(".SS {}\n", section.title);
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
        EXAMPLES.map(|(command, purpose)| {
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
            Takes::Path => String::new(),
            Takes::Text(_) => "compopt +o default".into(),
            Takes::OneOf(_, choices) => {
                format!("compopt +o default; words='{}'", choices.join(" "))
            }
        };
        Some(format!("        {}) {reply} ;;\n", spellings(flag).join("|")))
    });
    let values: String = values.collect();
    let all = flags::all().flat_map(|(_, flag)| spellings(flag)).collect::<Vec<_>>().join(" ");
    let commands = subcommand_names();
    format!(
        r#"_perf_gecko() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} words=
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{values}        *)
            if [[ $current == -* ]]; then
                words='{all}'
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
            Takes::Path => ":FILE:_files".into(),
            Takes::Text(name) => format!(":{name}: "),
            Takes::OneOf(name, choices) => format!(":{name}:({})", choices.join(" ")),
        };
        spellings(flag)
            .into_iter()
            .map(move |spelling| format!("    '*{spelling}[{}]{value}' \\\n", flag.summary))
    });
    let (specs, commands) = (specs.collect::<String>(), subcommand_names());
    format!(
        "#compdef perf-gecko\n\n_arguments -s \\\n{specs}    \
         '1: :{{_alternative \"commands:command:({commands})\" \"files:file:_files\"}}' \\\n    '2:FILE:_files'\n"
    )
}

fn fish() -> String {
    let commands = SUBCOMMANDS
        .map(|(_, name, purpose)| format!("-n __fish_use_subcommand -a {name} -d '{purpose}'"));
    let flags = flags::all().map(|(_, flag)| {
        let short = flag.short.map_or(String::new(), |short| format!("-s {short} "));
        let value = match flag.takes {
            Takes::Nothing => String::new(),
            Takes::Path => " -r".into(),
            Takes::Text(_) => " -x".into(),
            Takes::OneOf(_, choices) => format!(" -x -a '{}'", choices.join(" ")),
        };
        format!("{short}-l {}{value} -d '{}'", flag.long, flag.summary)
    });
    commands
        .into_iter()
        .chain(flags)
        .map(|line| format!("complete -c perf-gecko {line}\n"))
        .collect()
}
