//! Writes an Office equation as LaTeX. Letters and operators stay in Unicode, which LaTeX's renderers accept.

use super::xml::Element;

/// `equation` is an `oMath` element.
pub fn latex(equation: &Element) -> String {
    match children(equation).trim() {
        "" => String::new(),
        text => format!("${text}$"),
    }
}

fn children(parent: &Element) -> String {
    parent.elements().map(convert).collect()
}

fn convert(element: &Element) -> String {
    let part = |name| element.at(name).map(children).unwrap_or_default();
    let each = |name| element.named(name).map(children).collect::<Vec<_>>();
    let script = |sign: char, name| Some(part(name)).filter(|it| !it.is_empty()).map(|it| format!("{sign}{{{it}}}"));
    let scripts = || script('_', "sub").unwrap_or_default() + &script('^', "sup").unwrap_or_default();
    let base = || match part("e") {
        text if text.chars().count() == 1 => text,
        text => format!("{{{text}}}"),
    };

    match &*element.name {
        "t" => escape(&element.all_text()),
        "del" | "moveFrom" => String::new(),
        "r" if element.flag("rPr/nor") == Some(true) => format!("\\text{{{}}}", children(element)),
        "f" if element.value("fPr/type") == Some("noBar") => format!("{{{} \\atop {}}}", part("num"), part("den")),
        "f" => format!("\\frac{{{}}}{{{}}}", part("num"), part("den")),
        "sSup" | "sSub" | "sSubSup" => base() + &scripts(),
        "sPre" => format!("{{}}{}{}", scripts(), base()),
        "rad" => match part("deg") {
            degree if degree.is_empty() => format!("\\sqrt{{{}}}", part("e")),
            degree => format!("\\sqrt[{degree}]{{{}}}", part("e")),
        },
        "nary" => format!("{}{} {}", operator(element.value("naryPr/chr").unwrap_or("∫")), scripts(), part("e")),
        "d" => {
            let open = delimiter(element.value("dPr/begChr").unwrap_or("("));
            let close = delimiter(element.value("dPr/endChr").unwrap_or(")"));
            format!("\\left{open}{}\\right{close}", each("e").join(element.value("dPr/sepChr").unwrap_or("|")))
        }
        "func" => format!("{} {}", function(part("fName")), part("e")),
        "limLow" => format!("\\underset{{{}}}{{{}}}", part("lim"), function(part("e"))),
        "limUpp" => format!("\\overset{{{}}}{{{}}}", part("lim"), function(part("e"))),
        "m" if element.at("mr").is_some() => {
            let rows = element.named("mr").map(|row| row.named("e").map(children).collect::<Vec<_>>().join(" & "));
            format!("\\begin{{matrix}}{}\\end{{matrix}}", rows.collect::<Vec<_>>().join(" \\\\ "))
        }
        "eqArr" => format!("\\begin{{gathered}}{}\\end{{gathered}}", each("e").join(" \\\\ ")),
        "acc" => format!("\\{}{{{}}}", accent(element.value("accPr/chr").unwrap_or_default()), part("e")),
        "bar" if element.value("barPr/pos") == Some("top") => format!("\\overline{{{}}}", part("e")),
        "bar" => format!("\\underline{{{}}}", part("e")),
        "groupChr" => match element.value("groupChrPr/chr").unwrap_or("⏟") {
            "⏟" => format!("\\underbrace{{{}}}", part("e")),
            "⏞" => format!("\\overbrace{{{}}}", part("e")),
            sign => format!("\\overset{{{}}}{{{sign}}}", part("e")),
        },
        "borderBox" => format!("\\boxed{{{}}}", part("e")),
        _ => children(element),
    }
}

fn escape(text: &str) -> String {
    let escaped = |c: char| match c {
        '\\' => "\\backslash ".to_owned(),
        '{' | '}' | '%' | '$' | '#' | '&' | '_' => format!("\\{c}"),
        // These mark a function's application and an implied product, and are invisible.
        '\u{2061}' | '\u{2062}' => String::new(),
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}

fn function(name: String) -> String {
    const KNOWN: &str = "sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan log ln lg exp lim max min det";
    if KNOWN.split(' ').any(|known| known == name) { format!("\\{name}") } else { name }
}

fn operator(sign: &str) -> &str {
    match sign {
        "∑" => "\\sum",
        "∏" => "\\prod",
        "∫" => "\\int",
        "∬" => "\\iint",
        "∭" => "\\iiint",
        "∮" => "\\oint",
        "⋃" => "\\bigcup",
        "⋂" => "\\bigcap",
        other => other,
    }
}

fn delimiter(sign: &str) -> &str {
    match sign {
        "" => ".",
        "{" => "\\{",
        "}" => "\\}",
        "‖" => "\\|",
        "⟨" | "〈" => "\\langle ",
        "⟩" | "〉" => "\\rangle ",
        other => other,
    }
}

fn accent(mark: &str) -> &'static str {
    match mark {
        "\u{300}" => "grave",
        "\u{301}" => "acute",
        "\u{303}" => "tilde",
        "\u{304}" | "\u{305}" => "bar",
        "\u{306}" => "breve",
        "\u{307}" => "dot",
        "\u{308}" => "ddot",
        "\u{30c}" => "check",
        "\u{20d7}" | "\u{20d1}" => "vec",
        _ => "hat",
    }
}
