//! Tables and notes as Markdown or LaTeX. Whatever they hold stays text.

use console::{Alignment, measure_text_width, pad_str, strip_ansi_codes};

use super::Format;

pub enum Block {
    /// The first column is aligned left and the others right. One that has no cell is left out.
    Table {
        header: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    /// A conclusion, which stands out.
    Headline(String),
    /// In LaTeX, this and all else but tables is a comment, from which to write the caption.
    Note(String),
    List(Vec<String>),
}

impl Block {
    pub fn table(header: &[impl AsRef<str>], rows: Vec<Vec<String>>) -> Self {
        let is_used = |&column: &usize| rows.iter().any(|row| !row[column].is_empty());
        let used: Vec<_> = (0..header.len()).filter(is_used).collect();
        let plain = |row: &Vec<String>| {
            used.iter().map(|&column| strip_ansi_codes(&row[column]).into_owned()).collect()
        };
        Self::Table {
            header: used.iter().map(|&column| header[column].as_ref().to_owned()).collect(),
            rows: rows.iter().map(plain).collect(),
        }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Table { rows, .. } => rows.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Headline(text) | Self::Note(text) => text.is_empty(),
        }
    }
}

/// LaTeX for that format, and Markdown for any other.
pub fn render(blocks: &[Block], format: Format) -> String {
    let blocks = blocks.iter().filter(|block| !block.is_empty());
    let parts: Vec<_> = match format {
        Format::Latex => ["% Needs \\usepackage{booktabs}.\n".to_owned()]
            .into_iter()
            .chain(blocks.map(latex))
            .collect(),
        _ => blocks.map(markdown).collect(),
    };
    parts.join("\n")
}

fn markdown(block: &Block) -> String {
    match block {
        Block::Headline(text) => format!("**{}**\n", markdown_text(text)),
        Block::Note(text) => markdown_text(text) + "\n",
        Block::List(items) => {
            items.iter().map(|item| format!("- {}\n", markdown_text(item))).collect()
        }
        Block::Table { header, rows } => {
            let lines = aligned(header, rows, markdown_text);
            let rule = lines[0].iter().enumerate().map(|(column, title)| {
                let dashes = "-".repeat(measure_text_width(title) - 1);
                if column == 0 { format!(":{dashes}") } else { format!("{dashes}:") }
            });
            let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
            line(&lines[0])
                + &line(&rule.collect())
                + &lines[1..].iter().map(line).collect::<String>()
        }
    }
}

fn latex(block: &Block) -> String {
    let comment = |text: &String| format!("% {}\n", latex_text(text));
    match block {
        Block::Headline(text) | Block::Note(text) => comment(text),
        Block::List(items) => items.iter().map(comment).collect(),
        Block::Table { header, rows } => {
            let lines = aligned(header, rows, latex_text);
            let line = |cells: &Vec<String>| cells.join(" & ") + " \\\\\n";
            format!(
                "\\begin{{tabular}}{{l{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
                "r".repeat(header.len() - 1),
                line(&lines[0]),
                lines[1..].iter().map(line).collect::<String>()
            )
        }
    }
}

/// The header and the rows, escaped and padded so that the source reads as a table too.
fn aligned(
    header: &[String],
    rows: &[Vec<String>],
    escape: fn(&str) -> String,
) -> Vec<Vec<String>> {
    let lines = [header].into_iter().chain(rows.iter().map(Vec::as_slice));
    let mut lines: Vec<Vec<_>> =
        lines.map(|line| line.iter().map(|cell| escape(cell)).collect()).collect();
    for column in 0..header.len() {
        let width = lines.iter().map(|line| measure_text_width(&line[column])).fold(4, usize::max);
        let alignment = if column == 0 { Alignment::Left } else { Alignment::Right };
        for line in &mut lines {
            line[column] = pad_str(&line[column], width, alignment, None).into_owned();
        }
    }
    lines
}

fn markdown_text(text: &str) -> String {
    let escape = |c| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        // A code host would notify whoever is named after it, even behind a backslash.
        '@' => "@&#8203;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => format!("\\{c}"),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

fn latex_text(text: &str) -> String {
    let escape = |c| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        // At the start of a row, the command before would take these for its own arguments.
        '[' | ']' | '*' => format!("{{{c}}}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' => r"\textless{}".to_owned(),
        '>' => r"\textgreater{}".to_owned(),
        '|' => r"\textbar{}".to_owned(),
        'µ' | 'μ' => r"$\mu$".to_owned(),
        '×' => r"$\times$".to_owned(),
        '→' => r"$\rightarrow$".to_owned(),
        char::REPLACEMENT_CHARACTER => "?".to_owned(),
        c => c.to_string(),
    };
    // Two hyphens would be set as one dash.
    text.chars().map(escape).collect::<String>().replace("--", "-{}-").replace('–', "--")
}
