//! Small documents, made from their parts.

use std::io::{Cursor, Write};

/// A page that is all one picture.
pub const SCAN: &str = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q";

pub fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::RgbImage::new(width, height).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    zip_of_bytes(parts)
}

pub fn zip_of_bytes(parts: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        zip.start_file(*name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        zip.write_all(text.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// The container of older Office files, with these streams.
pub fn compound(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for (name, bytes) in streams {
        file.create_stream(name).unwrap().write_all(bytes).unwrap();
    }
    file.into_inner().into_inner()
}

/// Links of these kinds to these targets. Each has its target as its id.
pub fn links(links: &[(&str, &str)]) -> String {
    let each = links
        .iter()
        .map(|(kind, target)| format!(r#"<Relationship Id="{target}" Type="x/{kind}" Target="{target}"/>"#));
    format!("<Relationships>{}</Relationships>", each.collect::<String>())
}

pub fn docx(body: &str, more: &[(&str, &str)]) -> Vec<u8> {
    let document = format!("<w:document><w:body>{body}</w:body></w:document>");
    let links = links(&[("styles", "styles.xml"), ("numbering", "numbering.xml"), ("footnotes", "footnotes.xml")]);
    zip(&[&[("word/document.xml", &*document), ("word/_rels/document.xml.rels", &*links)], more].concat())
}

pub fn line(y: u32, size: u32, text: &str) -> String {
    format!("BT /Sans {size} Tf 72 {y} Td ({text}) Tj ET ")
}

/// A page for each content stream. No font is embedded.
pub fn pdf(pages: &[&str]) -> Vec<u8> {
    let simple = |name| format!("<< /Subtype /Type1 /BaseFont /{name} /Encoding << /Differences [1 /fi] >> >>");
    let composite = |encoding, ordering| {
        let inner = format!("/BaseFont /STSong-Light /CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) >>");
        format!("<< /Subtype /Type0 /Encoding /{encoding} /DescendantFonts [<< {inner} >>] >>")
    };
    let (sans, mono) = (simple("Helvetica"), simple("Courier"));
    let [ucs, gbk, bare] =
        [("UniGB-UCS2-H", "GB1"), ("GBK-EUC-H", "GB1"), ("Identity-H", "Identity")].map(|it| composite(it.0, it.1));
    let fonts = format!("/Font << /Sans {sans} /Mono {mono} /Ucs {ucs} /Gbk {gbk} /Bare {bare} >>");
    let kids: String = (0..pages.len()).map(|index| format!("{} 0 R ", 3 + 2 * index)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!(
            "<< /Type /Pages /Kids [{kids}] /Count {} /MediaBox [0 0 612 792] /Resources << {fonts} >> >>",
            pages.len()
        ),
    ];
    for content in pages {
        objects.push(format!("<< /Type /Page /Parent 2 0 R /Contents {} 0 R >>", objects.len() + 2));
        objects.push(format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, mut offsets, size) = ("%PDF-1.4\n".to_owned(), String::new(), objects.len() + 1);
    for (number, object) in (1..).zip(objects) {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!("trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len());
    format!("{file}xref\n0 {size}\n0000000000 65535 f \n{offsets}{trailer}").into_bytes()
}
