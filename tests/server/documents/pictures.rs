//! Images arrive whole, upright and small enough.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{ImageFormat, RgbaImage};

use super::samples::*;
use super::*;

/// The result of read_file, and its images.
pub fn read_with_images(server: &Server, arguments: Value) -> (Value, Vec<Vec<u8>>) {
    let mut result = server.rpc("tools/call", json!({"name": "read_file", "arguments": arguments}))["result"].take();
    let result_bytes = result.to_string().len();
    assert!(result_bytes < 1_000_000, "the result has {result_bytes} bytes");
    let images = &result["content"].as_array().unwrap()[1..];
    let images = images.iter().map(|image| STANDARD.decode(text(&image["data"])).unwrap()).collect();
    (result["structuredContent"].take(), images)
}

/// The sizes that the result gives, and the image.
fn read(server: &Server, bytes: &[u8]) -> (Value, Vec<u8>) {
    let hash = server.files.write("사진", bytes);
    let result = server.rpc("tools/call", json!({"name": "read_file", "arguments": {"path": "사진"}}))["result"].take();
    let result_bytes = result.to_string().len();
    assert!(result_bytes < 1_000_000, "the result has {result_bytes} bytes");
    let facts = &result["structuredContent"];
    assert_eq!((&facts["sha256"], &facts["mime_type"]), (&json!(hash), &result["content"][1]["mimeType"]), "{facts}");
    let sizes = pick(facts, &["mime_type", "width", "height", "original_width", "original_height"]);
    (sizes, STANDARD.decode(text(&result["content"][1]["data"])).unwrap())
}

#[test]
fn an_image_that_fits_is_sent_as_it_is() {
    let server = Server::start();
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
        let file = picture(2000, 3, format);
        assert_eq!(read(&server, &file), (json!([format.to_mime_type(), 2000, 3, 2000, 3]), file));
    }
}

#[test]
fn a_large_image_is_scaled_and_says_from_what() {
    let server = Server::start();
    let (sizes, sent) = read(&server, &picture(9000, 1, ImageFormat::Png));
    assert_eq!(
        (sizes, image::load_from_memory(&sent).unwrap().width()),
        (json!(["image/png", 2000, 1, 9000, 1]), 2000)
    );
    assert_eq!(read(&server, &picture(40, 4000, ImageFormat::Jpeg)).0, json!(["image/jpeg", 20, 2000, 40, 4000]));
    assert_has(&server.text("read_file", json!({"path": "사진"})), &["20x2000 scaled from 40x4000"]);
}

#[test]
fn a_photograph_taken_sideways_is_turned_upright() {
    let plain = picture(64, 32, ImageFormat::Jpeg);
    // Its one tag is the orientation, with 6: turn a quarter clockwise.
    let exif = b"\xFF\xE1\0\x22Exif\0\0MM\0\x2A\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let (sizes, sent) = read(&Server::start(), &[&plain[..2], exif, &plain[2..]].concat());
    assert_eq!(sizes, json!(["image/jpeg", 32, 64, 32, 64]));
    let sent = image::load_from_memory(&sent).unwrap().to_rgb8();
    assert!(sent.get_pixel(16, 4)[0] > 200 && sent.get_pixel(16, 60)[2] > 200, "red must be on top");
}

#[test]
fn a_heavy_image_is_made_lighter_on_a_white_ground() {
    let mut random = seeded(1);
    let mut pixels = vec![0; 960 * 960 * 4];
    random.fill(&mut pixels[960 * 16 * 4..]);
    let mut file = Vec::new();
    RgbaImage::from_raw(960, 960, pixels).unwrap().write_to(&mut Cursor::new(&mut file), ImageFormat::Png).unwrap();
    let (sizes, sent) = read(&Server::start(), &file);
    assert_eq!(sizes, json!(["image/jpeg", 960, 960, 960, 960]));
    assert_eq!(image::load_from_memory(&sent).unwrap().to_rgb8().get_pixel(0, 0).0, [255; 3]);
}

fn noise(side: u32) -> Vec<u8> {
    let mut random = seeded(1);
    let image = image::RgbImage::from_fn(side, side, |_, _| image::Rgb([(); 3].map(|()| 255 * random.u8(0..2))));
    let mut file = Vec::new();
    image.write_to(&mut Cursor::new(&mut file), ImageFormat::Png).unwrap();
    file
}

#[test]
fn an_image_of_over_a_megabyte_keeps_its_size_in_a_result_of_less() {
    let mut pixels = vec![0; 640 * 640 * 3];
    seeded(1).fill(&mut pixels);
    let mut file = Vec::new();
    let image = image::RgbImage::from_raw(640, 640, pixels).unwrap();
    image.write_to(&mut Cursor::new(&mut file), ImageFormat::Png).unwrap();
    assert!(file.len() > 1_200_000);
    assert_eq!(read(&Server::start(), &file).0, json!(["image/jpeg", 640, 640, 640, 640]));
}

#[test]
fn an_image_that_is_too_heavy_at_any_quality_is_scaled_until_it_fits() {
    let (sizes, sent) = read(&Server::start(), &noise(1000));
    let side = image::load_from_memory(&sent).unwrap().width();
    assert!((500..1000).contains(&side), "{side}");
    assert_eq!(sizes, json!(["image/jpeg", side, side, 1000, 1000]));
}

#[test]
fn several_images_come_in_the_order_of_their_paths() {
    let server = Server::start();
    let (wide, narrow) = (png(9), png(3));
    server.files.write("a.png", &narrow);
    server.files.write("b.png", &wide);
    server.files.write("cut.png", &wide[..40]);
    server.files.write("note", "메모");
    let (facts, images) = read_with_images(&server, json!({"paths": ["b.png", "note", "cut.png", "a.png"]}));
    assert_eq!((column(&facts["files"], "width"), images), (json!([9, null, null, 3]), vec![wide, narrow]));
}

#[test]
fn several_heavy_images_share_one_result() {
    let server = Server::start();
    let file = noise(500);
    assert!(file.len() * 5 > 1_000_000, "{} bytes", file.len());
    server.files.write("a.png", file);
    let (facts, images) = read_with_images(&server, json!({"paths": vec!["a.png"; 5]}));
    let widths = Vec::from_iter(images.iter().map(|image| image::load_from_memory(image).unwrap().width()));
    assert_eq!((widths.len(), json!(widths)), (5, column(&facts["files"], "width")));
}

#[test]
fn a_replay_has_all_the_images_of_the_first_call() {
    let mut server = Server::start();
    server.files.write("a.png", png(1));
    server.files.write("b.png", png(2));
    let call = json!({"task_id": server.start_task(), "idempotency_key": "k", "paths": ["a.png", "b.png"]});
    read_with_images(&server, call.clone());
    server.files.write("b.png", png(3));
    server.restart();
    let (facts, images) = read_with_images(&server, call);
    assert_eq!((&facts["replayed"], images), (&json!(true), vec![png(1), png(2)]));
}
